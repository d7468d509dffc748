"""Rebuilding rows, retention and disk use."""

from datetime import timedelta

import pytest
from django.utils import timezone

from control.daemon import retention
from control.models import Attempt, Event, Experiment
from control.services import accounts
from control.services.rebuild import rebuild
from runs.files import lock
from runs.files.remove import remove
from runs.git.slots import Pool


@pytest.fixture
def experiment(lab, register, monkeypatch):
    """Its first attempt is kept, and its second is not."""
    monkeypatch.setenv("PAWL_HOME", str(lab.home))
    lab.experiment("echo hello; echo $((90 + {iter})) > value.txt", n=2)
    lab.run()
    return register()


def test_rebuild_mends_rows_in_place_and_keeps_those_whose_files_are_gone(lab, experiment):
    def rows():
        return list(Attempt.objects.values("number", "outcome", "score")), Event.objects.count()

    before, first = rows(), experiment.attempts.first().pk
    Attempt.objects.filter(number=2).delete()
    Attempt.objects.update(outcome="noop", score=0)
    Event.objects.all().delete()
    Experiment.objects.update(best_score=0)
    assert rebuild() == (1, 2)
    assert (rows(), Experiment.objects.get().best_score, experiment.attempts.first().pk) == (before, 91, first)
    remove(lab.folder)
    rebuild()
    assert rows() == before


def test_retention_takes_only_what_is_old_and_nobody_s(lab, client, experiment):
    def sweep(days):
        retention.sweep_if_due(timezone.now() + timedelta(days))
        slots = [path for path in Pool(lab.repo).path.iterdir() if path.is_dir()]
        return (lab.folder / "iter-0002/agent.stdout").exists(), bool(slots)

    def set_days(days):
        policy = dict.fromkeys(["artifact_days", "ref_days", "checkout_days"], days)
        return client.put("/api/v1/system/retention", policy, content_type="application/json")

    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {accounts.add_token('owner')}"  # a session would be swept too
    (lab.out / "precious").write_text("mine")
    (lab.folder / "iter-0002/link").symlink_to(lab.out)
    (lab.folder / "iter-0002/pruned.txt").symlink_to(lab.out / "precious")
    records, branches = lab.records(), lab.git("for-each-ref", "refs/heads")
    places = {place["name"]: place["size"] for place in client.get("/api/v1/system/disk").json()["places"]}
    assert min(places["Runs of repo"], places["Checkouts of repo"]) > 0

    assert [set_days(days).status_code for days in (0, 10**30, 30)] == [422, 422, 200]
    assert sweep(29) == (True, True)
    with lock.acquire(lab.folder / "run.lock"):
        assert sweep(31) == (True, True)
    Experiment.objects.update(status="paused")
    assert sweep(32) == (True, True)
    Experiment.objects.update(status="finished")
    assert set_days(None).json()["ref_days"] is None
    assert sweep(33) == (True, True)
    set_days(30)
    assert sweep(34) == (False, False)

    assert (lab.records(), lab.git("for-each-ref", "refs/heads")) == (records, branches)
    assert "+91" in lab.artifact(1, "changes.diff")
    assert "agent.stdout, changes.diff" in lab.artifact(2, "pruned.txt")
    assert (lab.out / "precious").read_text() == "mine"
    assert client.get(experiment.attempts.last().get_absolute_url()).status_code == 200
    assert [record["iter"] for record in lab.run("--fresh")] == [1, 2, 3, 4]
