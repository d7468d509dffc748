"""Labelled issues reach the Inbox through the real `gh`, once each."""

from datetime import timedelta

import pytest
from django.utils import timezone

from control.daemon.arrivals import ArrivalWatcher
from control.models import ItemFailure, Mission, Suggestion
from control.services import suggestions
from tests.support.forge import OUTAGE, RATE_LIMIT

pytestmark = pytest.mark.slow


class Poller:
    """The server's loop, with a clock that is moved by hand."""

    def __init__(self):
        self.now = timezone.now()
        self.watcher = ArrivalWatcher(lambda: self.now)

    def after(self, seconds):
        """The titles in the Inbox."""
        self.now += timedelta(seconds=seconds)
        self.watcher.tick()
        return list(Suggestion.objects.undecided().values_list("title", flat=True))


@pytest.fixture
def poller(bridge, forge, monkeypatch):
    monkeypatch.setattr("control.fleet.item_guard.ItemGuard.run_each_aside", lambda guard, *a: guard.run_each(*a))
    bridge.lab.write({".pawl/project.toml": '[issues]\nlabel = "for pawl"\n'})
    return Poller()


def test_three_pages_of_issues_are_proposed_once_also_by_the_next_server(forge, poller):
    titles = [forge.add_issue(f"Issue {number}", "Text.", ["for pawl"])["title"] for number in range(70)]
    forge.add_issue("Not ours", labels=["bug"])

    assert poller.after(0) == titles
    assert Poller().after(0) == titles
    assert not Mission.objects.exists()


def test_closed_and_unlabelled_ones_leave_and_come_back_but_a_rejected_one_does_not(bridge, forge, poller):
    closed, unlabelled, rejected = (forge.add_issue(title, labels=["for pawl"]) for title in "abc")
    poller.after(0)
    suggestions.reject(Suggestion.objects.get(title="c"), "", by=bridge.owner)
    closed["state"] = rejected["state"] = "CLOSED"
    unlabelled["labels"] = []
    assert poller.after(59) == ["a", "b"]
    assert poller.after(1) == []

    closed["state"] = rejected["state"] = "OPEN"
    unlabelled |= {"labels": ["for pawl"], "title": "b, edited"}
    assert poller.after(60) == ["a", "b, edited"]

    bridge.lab.write({".pawl/project.toml": ""})
    assert poller.after(1) == []


@pytest.mark.parametrize(("trouble", "words"), [(RATE_LIMIT, "rate limit"), (OUTAGE, "503")])
def test_trouble_shows_on_the_repository_withdraws_nothing_and_is_waited_out(
    bridge, forge, poller, client, trouble, words
):
    forge.add_issue("a", labels=["for pawl"])
    poller.after(0)
    forge.trouble = trouble
    asked_in = []
    for minute in range(1, 40):
        forge.requests.clear()
        assert poller.after(60) == ["a"]
        if forge.requests:
            asked_in.append(minute)
    client.force_login(bridge.owner)

    assert asked_in == [1, 2, 4, 8, 16, 31]
    assert "read the labelled issues" in client.get("/").text
    assert words in ItemFailure.objects.get(project=bridge.project).message
    forge.trouble = None
    poller.after(15 * 60)
    assert not ItemFailure.objects.exists()


def test_with_no_login_or_no_gh_the_repository_says_what_is_missing(bridge, poller, tmp_path):
    del bridge.lab.env["GH_TOKEN"]
    poller.after(0)
    assert "gh auth login" in ItemFailure.objects.get(project=bridge.project).message

    bridge.lab.env["PATH"] = str(tmp_path / "empty")
    poller.after(60)
    assert "`gh` is not installed" in ItemFailure.objects.get(project=bridge.project).message
