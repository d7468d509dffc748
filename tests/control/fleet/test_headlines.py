"""Pages, the API, notices and the pull request all give the receipt's gain."""

import subprocess

import pytest

from control.delivery import pull_requests
from control.fleet import projector
from control.fleet.experiment_supervisor import ExperimentSupervisor
from control.models import Notice
from control.notifications.experiments import announce_ending
from runs.errors import ConflictError
from runs.files.documents import now
from tests.support.kept import HandMadeRun

LISTS = ("/", "/runs/")


@pytest.fixture
def run(lab, monkeypatch):
    monkeypatch.setenv("PAWL_HOME", str(lab.home))
    return HandMadeRun(lab)


@pytest.fixture
def deliver(run, forge, register):
    """Delivers the experiment, and returns the text of its pull request."""
    experiment = register()

    def push():
        projector.sync(experiment)
        pull_requests.push_and_open(experiment)
        [pull] = forge.pulls
        return f"{pull.title}\n{pull.body}"

    return push


def test_every_page_follows_a_branch_that_moves_while_no_file_changes(run, register, client):
    run.keep(a=15)
    run.keep(b=15)
    experiment = register()
    supervisor = ExperimentSupervisor()
    supervisor.tick(0)
    run.lab.git("reset", "--hard", "HEAD^")
    supervisor.tick(1)
    address = experiment.get_absolute_url()
    for path in (*LISTS, address, f"{address}receipt/"):
        text = client.get(path).text
        assert ("10.0% better" in text, "20.0%" in text) == (True, False), path
    row = client.get(f"/api/v1/experiments/{experiment.pk}").json()
    assert (row["best_score"], row["best_iter"], row["headline"]["share"]) == (90, 1, 0.1)
    assert client.get("/api/v1/runs").json()["items"][0]["gain"] == 0.1


def test_drift_between_attempts_is_no_gain_in_the_lists_or_the_spend(run, register, client):
    today = dict.fromkeys(("started_at", "ended_at"), now().isoformat())
    run.record("merged", 60, 54, commit=run.commit(1, a=15), **today)  # the baseline was 100
    register()
    assert client.get("/api/v1/runs").json()["items"][0]["gain"] == pytest.approx(0.1)
    assert client.get("/api/v1/spend").json()["total"]["gain"] == pytest.approx(0.1)


def test_lists_and_a_sync_with_no_news_run_no_git(run, register, client, monkeypatch):
    run.keep(a=15)
    experiment = register()
    run.record("discarded", 90, 95)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: pytest.fail(f"ran {command}"))
    projector.update_rows(experiment)
    assert all("10.0% better" in client.get(path).text for path in LISTS)


def test_an_implausible_gain_is_marked_wherever_it_shows(run, deliver, register, client):
    run.keep({"implausible": True}, a=-72)
    told = deliver()
    experiment = register()
    announce_ending(experiment, now(), was_under_way=True)
    assert "(implausible: look at the change)" in told.partition("\n")[0]
    assert "Implausible gain in attempt 1" in Notice.objects.last().body
    assert client.get("/api/v1/runs").json()["items"][0]["is_implausible"]
    for path in (*LISTS, experiment.get_absolute_url(), f"{experiment.get_absolute_url()}receipt/"):
        text = client.get(path).text
        assert ("Implausible gain in attempt 1" in text, 'good">97.0%' in text) == (True, False), path


def test_a_pull_request_is_of_the_branch_and_is_corrected_when_that_is_pushed_again(run, deliver):
    run.keep(a=15)
    run.keep(b=15)
    run.keep(c=15)
    run.revert(3)
    opened = deliver()
    assert "x: score from 100 to 80, 20.0% better" in opened
    assert "Reverted, so not credited: attempt 3." in opened
    assert deliver() == opened
    run.revert(2)
    assert "x: score from 100 to 90, 10.0% better" in deliver()


def test_a_branch_with_only_a_colleagues_work_is_not_delivered(run, deliver):
    run.colleague(on="pawl/x")
    with pytest.raises(ConflictError, match="no change of Pawl's"):
        deliver()
