"""Whatever runs again at no charge to its card ends in a question."""

from datetime import timedelta

import pytest
from django.utils import timezone

from control.fleet import branches, scheduler
from control.models import Route
from control.services import cards, fleet, missions
from tests.support.either_kind import refused
from tests.support.missions import DONE, WRITE, first

WORDS = "the provider failed: 529 Overloaded"
CLAUDE = {"command": "true", "format": "claude"}


def add_route(bridge, agent=CLAUDE, **keys):
    fleet.save_route({"name": "r", "tier": "t", "agent": {"stdin": "prompt", **agent}, **keys}, by=bridge.owner)
    return {"tier": "t"}


def runs_until_it_rests(by_hand, end, **report):
    """End every attempt so, for as long as the mission starts any, and count them."""
    runs = 0
    while attempts := by_hand.turn() or by_hand.turn(minutes=11):
        for attempt in attempts:
            by_hand.report(attempt, end, **report)
            runs += 1
        assert runs < 100
    return runs


@pytest.mark.parametrize("has_route", [False, True])
@pytest.mark.parametrize(("usd", "keys", "runs"), [(2, "a", 3), (0, "a", 16), (2, "abcd", 12)])
def test_a_failing_provider_ends_in_one_question_and_retry_counts_anew(bridge, by_hand, has_route, usd, keys, runs):
    bridge.submit(add_route(bridge) if has_route else CLAUDE, cards=keys)
    for _ in range(2):
        assert runs_until_it_rests(by_hand, "provider", failure="provider_error", notes=WORDS, usd=usd) == runs
        assert bridge.mission.status == "waiting"
        assert WORDS in bridge.question().text
        assert bridge.charged() == 0
        missions.answer(bridge.question(), "retry", "", by=bridge.owner)
    assert bridge.mission.attempts.all().spend().charged.usd == 2 * runs * usd


def test_a_card_that_fails_on_a_route_which_serves_others_is_not_paid_for_without_end(bridge, by_hand):
    bridge.submit(add_route(bridge))
    while attempts := by_hand.turn() or by_hand.turn(minutes=11):
        by_hand.report(attempts[0], "provider", failure="provider_error", notes=WORDS, usd=2)
        Route.objects.update(failures=0, paid_failures=0)  # as another mission's success does
    assert bridge.mission.attempts.count() == 6
    assert WORDS in bridge.question().text


def test_stops_at_a_share_of_a_budget_end_in_a_question(bridge, by_hand):
    bridge.submit()
    for _ in range(2):
        assert runs_until_it_rests(by_hand, "stopped", halt="budget", notes="stopped at its share") == 6
        assert "stopped at its share" in bridge.question().text
        missions.answer(bridge.question(), "retry", "", by=bridge.owner)


def test_a_branch_that_moves_under_every_merge_ends_in_a_question(bridge, by_hand, monkeypatch):
    bridge.submit()
    monkeypatch.setattr(branches, "tip", lambda mission: f"{mission.attempts.count():040}")
    monkeypatch.setattr(branches, "move", lambda mission, commit: None)
    assert runs_until_it_rests(by_hand, "complete", commit="f" * 40) == 1 + 6
    assert "moved while the merge was being checked" in bridge.question().text


@pytest.mark.parametrize("how", ["reclaimed", "fenced"])
def test_an_agent_that_is_given_up_in_mid_run_is_charged_its_stand_in(bridge, by_hand, how):
    bridge.submit(CLAUDE, limits={"attempt_usd": 2})
    by_hand.turn()
    bridge.mission.attempts.update(step="InvokeAgent")
    if how == "reclaimed":
        scheduler.reclaim(timezone.now() + timedelta(hours=1))
    else:
        cards.edit(bridge.card(), {"best_of": 2}, by=bridge.owner)
    assert bridge.attempt(1).charged_usd == 2


def test_a_run_of_unknown_cost_counts_toward_its_routes_budget_as_the_dearest_so_far(bridge, by_hand):
    role = add_route(bridge, budget={"usd": 10})
    bridge.submit(role)
    by_hand.report(by_hand.turn()[0], "stopped", halt="hold", usd=3)
    bridge.submit(role)
    by_hand.turn()
    bridge.mission.attempts.update(step="InvokeAgent")
    scheduler.reclaim(timezone.now() + timedelta(hours=1))
    assert bridge.attempt(1).charged_usd == 3


@pytest.mark.slow
@pytest.mark.parametrize("who", ["worker", "worker with a change", "route", "auditor", "planner", "all"])
def test_an_agent_that_pays_and_meets_http_400_soon_ends_in_a_question_with_the_providers_words(bridge, who):
    fails = {"command": refused(400, "Unsupported parameter", usd=2), "format": "claude"}
    changes_and_fails = fails | {"command": f"{WRITE}; {fails['command']}"}
    roles = {
        "worker": lambda: {"worker": fails},
        "worker with a change": lambda: {"worker": changes_and_fails},
        "route": lambda: {"worker": add_route(bridge, fails)},
        "auditor": lambda: {"auditor": fails},
        "planner": lambda: {"planner": fails, "cards": []},
        "all": lambda: {"worker": changes_and_fails, "auditor": fails},
    }[who]()
    assert bridge.run(**roles) == "waiting"
    assert "400 Unsupported parameter" in bridge.question().text
    assert bridge.mission.attempts.all().spend().charged.usd == (8 if who == "all" else 6)


@pytest.mark.slow
def test_the_next_attempt_goes_on_from_what_an_agent_did_before_its_provider_failed(bridge):
    cut_off = f"echo half > half.txt; {refused(429, 'Try again in 1s', usd=2)}"
    assert bridge.run({"command": first(cut_off, f"{WRITE}; {DONE}"), "format": "claude"}) == "completed"
    assert bridge.ends()[0] == "work provider"
    assert bridge.landed() == {"half.txt": "half", "a.txt": "1"}
