"""Today's code carries to its end all the work that a release left, driven only from outside."""

import json
from contextlib import suppress

import pytest

from tests.released import installation
from tests.support.lab import wait_for

pytestmark = pytest.mark.slow

CHOICES = {
    "lane question": "done",
    "role question": "retry",
    "landing question": "approve",
    "paused by itself": "retry",
    "contest": "2",
}
# An agent writes the number of its attempt, so a 1 shows that the old work landed and wasn't done again.
LANDED = {
    "delivered": {"ax.txt": "1", "ay.txt": "1"},
    "undelivered": {"a.txt": "1"},
    "lane question": {"ax.txt": "1"},
    "role question": {"a.txt": "1"},
    "route question": {"a.txt": "1"},
    "landing question": {"a.txt": "1"},
    "follow-up": {"a.txt": "1", "more.txt": "1"},
    "plan": {"a.txt": "1", "b.txt": "1"},
    "paused by a person": {"a.txt": "1"},
    "only a variable": {"a.txt": "1"},
    "paused by itself": {"a.txt": "2", "b.txt": "2"},
    "killed in the agent": {"half.txt": "before", "rest.txt": "after"},
    "killed in the gate": {"a.txt": "before"},
    "queued": {"a.txt": "1"},
    "contest": {"a2.txt": "1"},
}


@pytest.fixture(scope="module")
def finished(upgraded):
    """The server, once a person has done all that it waited for."""
    server = upgraded
    ids = {mission["title"]: mission["id"] for mission in server.items("missions")}
    for title, choice in CHOICES.items():
        for question in server.items(f"questions?mission={ids[title]}"):
            server.post(f"questions/{question['id']}/answer", {"choice": choice})
    server.patch("routes/1", {"enabled": True})  # which withdraws the question about it
    server.patch("workers/1", {"labels": ["gpu"]})
    (follow_up,) = [card for card in server.items(f"cards?mission={ids['follow-up']}") if card["state"] == "proposed"]
    server.post(f"cards/{follow_up['id']}/approve")
    server.post(f"missions/{ids['plan']}/approve-plan")
    server.post(f"missions/{ids['paused by itself']}/resume")
    server.post(f"missions/{ids['only a variable']}/resume")
    server.post("experiments/1/resume")
    with suppress(AssertionError):  # the tests say which one is stuck, and why
        wait_for(lambda: len(server.items("missions?status=completed")) == len(ids) - 1, 120)
    # This one ends last, so that by its delivery any other would have been made too.
    server.post(f"missions/{ids['paused by a person']}/resume")
    with suppress(AssertionError):
        wait_for(lambda: server.mission("paused by a person")["delivery"])
    return server


def landed(server, branch):
    paths = server.lab.git("diff", "--name-only", "main", branch).splitlines()
    return {path: server.lab.git("show", f"{branch}:{path}") for path in paths}


@pytest.mark.parametrize("title", LANDED)
def test_the_mission_completes_and_its_work_lands(finished, title):
    mission = finished.mission(title)
    assert mission["status"] == "completed", mission["status_message"]
    assert landed(finished, mission["branch"]) == LANDED[title]


def test_no_question_is_left(finished):
    assert finished.items("questions") == []


@pytest.mark.parametrize("title", ["landing question", "paused by a person", "killed in the gate", "queued"])
def test_an_attempt_that_the_release_began_is_not_replaced(finished, title):
    attempts = finished.items(f"attempts?mission={finished.mission(title)['id']}")
    assert [attempt["outcome"] for attempt in attempts if attempt["kind"] == "work"] == ["complete"]


def test_the_experiment_runs_its_last_round_on_top_of_its_best(finished):
    experiment = finished.until(status="finished")
    records = json.loads(finished.lab.pawl("list", "x", "--json").stdout)
    assert experiment["stop_reason"] == "max_iterations"
    assert {record["iter"]: record["outcome"] for record in records} == {
        number: "merged" if number % 2 else "discarded" for number in range(1, 7)
    }
    assert landed(finished, "pawl/x") == {"value.txt": "95"}
    assert finished.lab.git("rev-list", "--count", "main..pawl/x") == "3"
    assert "Try odd numbers." in finished.lab.artifact(5, "prompt.md")


def test_only_the_missions_that_asked_for_it_are_pushed(finished):
    pushed = installation.refs(finished.lab, "../remote.git")
    asked = [finished.mission(title) for title in ("delivered", "undelivered", "paused by a person")]
    opened = finished.lab.noted("pull-requests").split()
    assert pushed == {f"refs/heads/{mission['branch']}": mission["tip"] for mission in asked}
    assert opened == [f"--head={asked[-1]['branch']}"]  # neither old delivery is made again unasked
    assert asked[-1]["pull_request"] == f"{installation.PULL_REQUEST}{asked[-1]['id']}"
