"""A pull request's comments and checks come back as proposed cards, and its end is noticed."""

from datetime import timedelta

import pytest
from django.utils import timezone

from control.delivery import following
from control.fleet import projector
from control.models import Mission, TaskCard
from control.services import cards, projects, pull_requests
from tests.support.forge import RATE_LIMIT
from tests.support.lab import LOWER
from tests.support.missions import DONE

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_machine")]

LOG = """\
2026-01-01T10:00:00.0000000Z \x1b[31mFAILED\x1b[0m test_pairs.py::test_empty
2026-01-01T10:00:01.0000000Z ##[error]Process completed with exit code 1.
2026-01-01T10:00:02.0000000Z Cleaning up orphan processes
"""


@pytest.fixture
def pull(bridge, forge):
    """That of a mission whose guardrails would wave any agent's follow-up through."""
    bridge.run(approval={"follow_ups": "guardrails"})
    pull_requests.deliver(bridge.mission, by=bridge.owner)
    return forge.pulls[0]


def look(bridge):
    """Returns the cards that wait for approval."""
    pull_requests.refresh(bridge.mission, by=bridge.owner)
    bridge.settle()
    return list(TaskCard.objects.undecided_follow_ups())


def test_each_comment_is_proposed_once_and_starts_nothing(bridge, forge, pull, client):
    for number in range(40):
        forge.comment(pull, "Rename this <b>$(touch x)</b> {{ goal }}", path="a.txt", line=number + 1)
    forge.comment(pull, "Add a changelog\u200b entry.")
    forge.comment(pull, "Coverage is down.", user="coverage[bot]", kind="Bot")
    forge.review(pull, "CHANGES_REQUESTED", "Split it up.")
    forge.review(pull, "COMMENTED")
    attempts = bridge.mission.attempts.count()

    proposed = look(bridge)
    cards.reject(proposed[0], "No.", by=bridge.owner)

    assert len(proposed) == 42
    assert [proposed[0].title, proposed[-1].title] == ["vera: Split it up.", "vera: Add a changelog entry."]
    assert "a.txt:40" in proposed[40].spec.brief
    assert look(bridge) == proposed[1:]
    assert bridge.mission.attempts.count() == attempts
    assert bridge.notices().count(("needs_you", "has feedback on its pull request to approve")) == 1
    client.force_login(bridge.owner)
    assert "&lt;b&gt;$(touch x)" in client.get("/inbox/").text
    assert "changes requested" in client.get(bridge.mission.get_absolute_url()).text


def test_a_mend_is_pushed_to_the_same_pull_request_while_others_wait(bridge, forge, pull, deliver_what_is_due):
    forge.comment(pull, "Not this.")
    forge.check(pull, "test", "FAILURE", LOG)
    forge.check(pull, "lint", None)
    _, check = look(bridge)
    assert [(each["name"], each["state"]) for each in bridge.mission.pull_request_checks] == [
        ("CI / test", "failed"),
        ("CI / lint", "pending"),
    ]

    cards.approve(check, by=bridge.owner)
    assert bridge.settle() == "waiting"
    assert len(look(bridge)) == 1
    deliver_what_is_due()
    deliver_what_is_due()

    prompt = bridge.file(check.attempts.filter(kind="work").get().number)
    assert "FAILED test_pairs.py::test_empty\n##[error]Process completed with exit code 1.\n```" in prompt
    assert forge.pushes(pull.head) == [bridge.card("a").commit, bridge.card(check.key).commit]
    assert "Mend the failed check CI / test" in pull.body
    assert len(forge.pulls) == 1

    forge.check(pull, "test", "FAILURE")
    assert "The forge has no log of it." in look(bridge)[-1].spec.brief
    forge.check(pull, "test", "SUCCESS")
    assert [card.title for card in look(bridge)] == ["vera: Not this."]


@pytest.mark.parametrize(("end", "state"), [("squash", "merged"), ("turn_down", "closed")])
def test_its_end_withdraws_what_waits_and_ends_the_following(bridge, forge, pull, end, state):
    forge.comment(pull, "A nit.")
    look(bridge)
    getattr(forge, end)(pull)

    assert look(bridge) == []
    assert (bridge.mission.status, bridge.mission.pull_request_state) == ("completed", state)
    assert following.due(timezone.now() + timedelta(days=1)) == []


def test_a_rate_limit_shows_and_is_waited_out(bridge, forge, pull):
    def next_pause():
        Mission.objects.update(forge_due_at=None)
        [mission] = following.due(timezone.now())
        following.follow_if_due(mission)
        following.follow_if_due(mission)  # as another server would
        bridge.mission.refresh_from_db()
        return round((bridge.mission.forge_due_at - timezone.now()) / timedelta(minutes=1))

    forge.trouble = RATE_LIMIT
    forge.requests.clear()
    assert [next_pause() for _ in range(5)] == [2, 4, 8, 16, 16]
    assert len(forge.requests) == 5
    assert "rate limit" in bridge.mission.forge_problem

    forge.trouble = None
    assert next_pause() == 1
    assert bridge.mission.forge_problem == ""


def test_an_experiments_pull_request_is_mended_on_its_own_branch(bridge, forge, deliver_what_is_due, client):
    lab = bridge.lab
    agent = f'if test -n "$PAWL_CARD"; then echo why > notes.txt; echo 98 > value.txt; {DONE}; else {LOWER}; fi'
    lab.experiment(agent.replace('{"', '{ "'), gate={"command": "echo ran >> $OUT/gate"})
    lab.run()
    experiment = projects.register(str(lab.repo), by=bridge.owner).experiments.get()
    pull_requests.deliver(experiment, by=bridge.owner)
    [pull] = forge.pulls
    forge.comment(pull, "Say why.")
    pull_requests.refresh(experiment, by=bridge.owner)
    bridge.mission = experiment.mending
    [card] = look(bridge)
    (lab.out / "gate").unlink()

    cards.approve(card, by=bridge.owner)
    assert bridge.settle() == "completed"
    projector.sync(experiment)
    deliver_what_is_due()

    assert lab.noted("gate")
    assert forge.git("diff", "--name-only", "main", "pawl/x").split() == ["notes.txt", "value.txt"]
    assert forge.pulls == [pull]
    assert pull.title == "x: 1.0% better before a mend"
    assert "work by others" not in pull.body
    assert "2.0%" in lab.pawl("verify", "x").stdout
    assert "vera: Say why." in pull.body

    forge.squash(pull)
    look(bridge)
    client.force_login(bridge.owner)
    page = client.get(bridge.mission.get_absolute_url()).text
    assert "which was merged" in page
    assert "not pushed" not in page
