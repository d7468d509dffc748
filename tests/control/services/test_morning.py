"""The morning's summary, whose span each person and each digest has for itself."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from control.daemon import digests
from control.models import Attempt, Destination, Experiment, Mission, Notice, Project
from control.notifications.digest_times import last_due, normalized
from control.services import missions, notifications, removal
from control.services.morning import summary, visits
from runs.errors import ConfigError
from tests.support.lab import replay
from tests.support.missions import WRITE, says

NOW = datetime(2027, 3, 28, 6, 0, tzinfo=UTC)  # on which Europe's clocks have just gone forward
HOUR = timedelta(hours=1)


@pytest.fixture
def run(db):
    project = Project.objects.create(path="/nowhere/app")
    return Experiment.objects.create(
        project=project, name="x", status="finished", status_message="reached the deadline"
    )


def ended(run, hours_ago, **columns):
    at = NOW - hours_ago * HOUR
    columns = {"outcome": "discarded", "cost_basis": "billed", **columns}
    Attempt.objects.create(
        experiment=run, number=run.attempts.count() + 1, started_at=at - HOUR, ended_at=at, **columns
    )


@pytest.mark.parametrize(
    ("seen", "away", "start"),
    [(None, None, 24), (0.1, 9, 9), (9, 30, 9), (200, 230, 200)],
    ids=["the first visit", "a reload", "the next morning", "after a holiday"],
)
def test_news_begins_at_the_last_look_of_the_visit_before(seen, away, start):
    seen_at, away_since = (hours and NOW - hours * HOUR for hours in (seen, away))
    assert visits.start_of_news(seen_at, away_since, NOW) == NOW - start * HOUR


@pytest.mark.parametrize(
    ("typed", "hours"), [("12h", 12), (" 2 days", 48), ("2027-03-28", 6), ("2027-03-28T05:00+02:00", 3)]
)
def test_a_span_is_a_duration_or_a_time(typed, hours):
    assert visits.parse_since(typed, NOW) == NOW - hours * HOUR


@pytest.mark.parametrize("typed", ["soon", "2027-13-01", "2028-01-01", "-1h", "12"])
def test_any_other_span_is_refused(typed):
    with pytest.raises(ConfigError):
        visits.parse_since(typed, NOW)


def test_a_cost_counts_in_the_one_span_in_which_its_agent_ended(run):
    ended(run, 9, usd=1)
    ended(run, 8, usd=2)
    ended(run, 7.5, usd=4)
    assert summary.since(NOW - 20 * HOUR, NOW - 8 * HOUR).spent.words == "$3.00"
    assert summary.since(NOW - 8 * HOUR, NOW).spent.words == "$4.00"


@pytest.mark.parametrize(
    ("costs", "words"),
    [
        ([{"usd": 1, "cost_basis": "estimated"}], "about $1.00"),
        ([{"usd": 1}, {}], "at least $1.00"),
        ([{}], "an unknown amount"),
        ([{"kind": "combination"}], "nothing"),
    ],
)
def test_a_cost_says_how_well_it_is_known(run, costs, words):
    for cost in costs:
        ended(run, 1, **cost)
    assert summary.since(NOW - 8 * HOUR, NOW).spent.words == words


def test_kept_changes_count_through_combinations_and_not_once_they_have_left_the_branch(run):
    ended(run, 20, outcome="merged")
    ended(run, 5, outcome="merged")
    ended(run, 4, outcome="merged", kind="combination", includes=[7, 8, 9])
    run.settings = {"headline": {"gone": {"2": "reverted"}, "kept": 4, "share": 0.1, "amount": 1, "holds": True}}
    run.save()
    morning = summary.since(NOW - 8 * HOUR, NOW)
    assert morning.changes == 3
    assert "With the 1 from before, it is 10.0% better" in morning.landed.entries[0].words
    assert morning.stopped.count == 0


def test_a_run_that_kept_nothing_is_news_once_and_a_failure_until_it_is_dismissed(run, owner):
    ended(run, 5)
    assert [entry.words for entry in summary.since(NOW - 8 * HOUR, NOW).stopped.entries] == [
        "Reached the deadline. It has kept nothing."
    ]
    assert summary.since(NOW - HOUR, NOW).is_empty
    Experiment.objects.update(status="crashed", started_at=NOW)
    assert summary.since(NOW - HOUR, NOW).stopped.entries[0].action.label == "Resume"
    removal.dismiss(run, by=owner)
    assert summary.since(NOW - HOUR, NOW).is_empty


def test_a_mission_shows_what_landed_what_it_cost_and_what_waits(bridge):
    start = timezone.now()
    works = f"{replay('claude/success')}; {WRITE}; {says(result='phase_complete', follow_ups=['Add docs'])}"
    bridge.run({"command": works, "format": "claude"})
    missions.pause(bridge.mission, by=bridge.owner)
    morning = summary.since(start, timezone.now())
    assert morning.spent.usd == bridge.attempt(1).usd > 0
    assert [detail.words for detail in morning.landed.entries[0].details] == ["Card a"]
    assert [entry.action.label for entry in morning.waiting.entries] == ["Resume", "Decide"]
    assert morning.headline.endswith("and 2 things need you.")

    missions.cancel(bridge.mission, by=bridge.owner)
    removal.remove(Mission.objects.get(), by=bridge.owner)
    assert summary.since(start, timezone.now()).spent.usd == morning.spent.usd


def test_the_page_and_the_api_take_a_span_and_only_the_page_is_a_visit(run, owner, client):
    assert client.get("/api/v1/morning").json()["headline"] == "Nothing happened, and nothing needs you."
    assert client.get("/api/v1/morning?since=soon").status_code == 422
    owner.refresh_from_db()
    assert owner.seen_at is None
    assert client.get("/?since=soon").status_code == 400
    assert client.get("/?since=7d").status_code == 200
    owner.refresh_from_db()
    assert owner.seen_at is not None


@pytest.mark.parametrize(
    ("typed", "stored", "due"),
    [
        ("7", "07:00 UTC", "2027-03-27 07:00"),
        (" 6.00  utc", "06:00 UTC", "2027-03-28 06:00"),
        ("7:30 europe/berlin", "07:30 Europe/Berlin", "2027-03-28 05:30"),
        ("2:30 Europe/Berlin", "02:30 Europe/Berlin", "2027-03-28 01:30"),
        ("23:00 America/Los_Angeles", "23:00 America/Los_Angeles", "2027-03-28 06:00"),
    ],
)
def test_a_digest_is_due_by_its_own_clock(typed, stored, due):
    assert normalized(typed) == stored
    assert f"{last_due(stored, NOW):%Y-%m-%d %H:%M}" == due


@pytest.mark.parametrize("typed", ["25:00", "7 pm", "07:00 Mars/Olympus", "07:00 ../etc"])
def test_a_time_that_is_none_is_refused(typed):
    with pytest.raises(ConfigError):
        normalized(typed)


def test_a_digest_goes_once_a_day_to_those_that_ask_and_leaves_nothing_out(run, owner):
    notifications.add_destination("Asks", "json://127.0.0.1/a", ["digest"], by=owner, digest_at="5:00")
    notifications.add_destination("Doesn't", "json://127.0.0.1/b", ["ended"], by=owner)
    Destination.objects.update(created_at=NOW - 3 * HOUR)
    ended(run, 5, outcome="merged", usd=2)
    ended(run, -30, usd=3)
    for hours in (-2, 0, 1, 22, 72, 73):
        digests.write_due(NOW + hours * HOUR)
    assert [notice.title for notice in Notice.objects.order_by("id")] == [
        "Pawl: 1 change landed, $2.00 was spent, and nothing needs you.",
        "Pawl: Nothing landed, $3.00 was spent, 1 run stopped, and nothing needs you.",
    ]
    assert "x (app): 1 change kept on pawl/x." in Notice.objects.last().body
    assert [each.deliveries.count() for each in Destination.objects.all()] == [2, 0]
