"""Spend's success rates and costs, by tier and route."""

from datetime import timedelta

import pytest
from django.utils import timezone

from control.models import Attempt, Mission, Project, TaskCard
from control.models.progress import Progress
from control.models.step_progress import FailedStep, FinishedStep, ReworkOfSteps
from control.services.tier_spending import by_tier
from runs.card.records.packet import Report

PRICES = {"cheap": 1, "strong": 10}


@pytest.fixture
def mission(db):
    return Mission.objects.create(project=Project.objects.create(path="/a"), title="M")


def add_card(mission, state, *work, kind="work", days_ago=0):
    """Each piece of work is "ROUTE OUTCOME" or "ROUTE OUTCOME LANE". A route's name begins with its tier's."""
    card = mission.cards.create(key=f"c{mission.cards.count()}", state=state, commit="f" * 40 * (state == "done"))
    for each in work:
        route, outcome, *lane = each.split()
        tier = route.partition("-")[0]
        card.attempts.create(
            mission=mission,
            number=mission.attempts.count() + 1,
            kind=kind,
            outcome=outcome,
            tier=tier,
            route=route,
            lane="".join(lane),
            usd=PRICES[tier],
            started_at=timezone.now() - timedelta(days_ago),
        )
    return card


def landed_of_cards():
    return {tier.name: (tier.landed, tier.cards) for tier in by_tier(Attempt.objects.all())}


@pytest.mark.parametrize(
    ("state", "work", "expected"),
    [
        ("done", ["cheap failed", "cheap complete"], {"cheap": (1, 1)}),
        ("done", ["cheap complete", "strong complete"], {"cheap": (0, 1), "strong": (1, 1)}),
        ("working", ["cheap failed", "strong failed"], {"cheap": (0, 1), "strong": (0, 0)}),
        ("failed", ["cheap failed", "strong failed"], {"cheap": (0, 1), "strong": (0, 1)}),
        ("cancelled", ["cheap provider", "cheap lost"], {"cheap": (0, 0)}),
        ("done", ["cheap complete x", "cheap failed y", "strong complete y"], {"cheap": (1, 1), "strong": (1, 1)}),
        ("done", ["cheap complete x", "cheap complete y", "strong complete"], {"cheap": (0, 1), "strong": (1, 1)}),
    ],
)
def test_a_card_counts_for_the_tier_whose_work_landed_it(mission, state, work, expected):
    add_card(mission, state, *work)
    assert landed_of_cards() == expected


@pytest.mark.parametrize(
    ("state", "work", "expected"),
    [
        ("done", "cheap:step cheap:short strong:given-up", {"cheap": (1, 1), "strong": (0, 1)}),
        ("done", "cheap:step cheap:short strong:step", {"cheap": (1, 1), "strong": (1, 1)}),
        ("done", "cheap:short strong:step strong:step", {"cheap": (0, 1), "strong": (1, 1)}),
        ("done", "cheap:step strong:rework", {"cheap": (1, 1), "strong": (1, 1)}),
        ("done", "cheap:step cheap:given-up", {"cheap": (1, 2)}),
        ("failed", "cheap:step cheap:given-up", {"cheap": (0, 1)}),
        ("review", "cheap:step cheap:given-up", {"cheap": (0, 1)}),
        ("working", "cheap:step", {"cheap": (0, 0)}),
    ],
)
def test_a_card_in_steps_counts_for_each_tier_whose_work_landed(mission, state, work, expected):
    turns = [each.split(":") for each in work.split()]
    ends = [f"{route} {'complete' if fate in ('step', 'rework') else 'gate_red'}" for route, fate in turns]
    card = add_card(mission, state, *ends)
    progress = Progress()
    for (_, fate), attempt in zip(turns, card.attempts.all(), strict=True):
        if fate == "step":
            progress.finished_steps.append(FinishedStep(key="k", commit="c", attempt=attempt.pk))
        elif fate == "rework":
            progress.step_reworks.append(ReworkOfSteps(attempt=attempt.pk))
        elif fate == "given-up":
            progress.failed_step = FailedStep(key="never", attempt=attempt.pk)
    TaskCard.objects.update(**TaskCard.progress_columns(progress))
    assert landed_of_cards() == expected


def test_a_runner_that_died_is_no_miss(mission):
    add_card(mission, "cancelled", "cheap crashed")
    Attempt.objects.update(**Attempt.ending(Report(end="crashed", blameless=True), timezone.now()))
    assert landed_of_cards() == {"cheap": (0, 0)}


def test_of_several_tries_only_the_winner_lands_the_card(mission):
    card = add_card(mission, "done", "cheap complete 1", "strong complete 2")
    TaskCard.objects.update(**TaskCard.progress_columns(Progress(winner=card.attempts.first().pk)))
    assert landed_of_cards() == {"cheap": (1, 1), "strong": (0, 1)}


def test_spend_gives_the_work_of_its_days_by_tier_and_route(mission, owner, client, django_assert_num_queries):
    add_card(mission, "done", "cheap-a provider", "cheap-b complete")
    add_card(mission, "done", "cheap-a failed", "cheap-a failed", "strong-a complete")
    add_card(mission, "done", "strong-a complete", kind="review")
    add_card(mission, "done", "strong-a complete", days_ago=40)
    cheap, strong = client.get("/api/v1/spend").json()["tiers"]
    assert (cheap["name"], cheap["success_rate"], cheap["usd_per_landed"]) == ("cheap", 0.5, 4)
    assert (strong["name"], strong["success_rate"], strong["usd_per_landed"]) == ("strong", 1, 10)
    routes = [(route["name"], route["success_rate"], route["usd_per_landed"]) for route in cheap["routes"]]
    assert routes == [("cheap-b", 1, 1), ("cheap-a", 0, None)]
    assert client.get(f"/api/v1/spend?project={mission.project_id + 1}").json()["tiers"] == []
    assert "50% <small" in client.get("/spend/").text
    with django_assert_num_queries(2):
        by_tier(Attempt.objects.all())
