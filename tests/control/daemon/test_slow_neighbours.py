"""A slow remote or repository holds up only the request, or the item, that needs it."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from control.fleet import experiment_supervisor, headlines
from control.fleet.experiment_supervisor import ExperimentSupervisor
from control.fleet.item_guard import ItemGuard
from control.models import ItemFailure, Notice
from control.models.failures import BackgroundTask
from control.services import projects
from tests.support.lab import wait_for
from tests.support.missions import card, definition, until


@pytest.mark.slow
def test_others_write_while_an_outside_agents_commit_is_fetched(lab, serve):
    lab.git("clone", "-q", ".", "../theirs")
    lab.git("-C", "../theirs", "commit", "-q", "--allow-empty", "-m", "Theirs")
    lab.git("remote", "add", "origin", str(lab.base / "theirs"))
    slowly = f"echo > $OUT/fetching; {until('go')}; exec"
    (lab.base / "slowly").write_text(f'{slowly} "$@"')
    (lab.base / ".gitconfig").write_text(f"[uploadpack]\npackObjectsHook = sh {lab.base}/slowly\n")
    server = serve()
    server.post(
        "missions", {"project_id": 1, "definition": definition(cards=[card("a", executor="external")])}, code=201
    )
    body = {"commit": lab.git("-C", "../theirs", "rev-parse", "HEAD"), "result": "phase_complete"}

    with ThreadPoolExecutor() as beside:
        reported = beside.submit(server.post, "cards/1/report", body)
        lab.noted("fetching")
        try:
            assert server.post("missions/1/pause")["status"] == "paused"
        finally:
            (lab.out / "go").touch()
        assert reported.result()["key"] == "a"


def test_an_item_on_a_side_thread_holds_up_no_other_and_runs_once_at_a_time(db):
    guard = ItemGuard(BackgroundTask.OPEN_PULL_REQUEST)
    released = Event()
    started = []

    def step(item):
        started.append(item)
        if item == "hangs":
            released.wait()
        raise OSError(item)

    def has_failed(item):
        guard.run_each_aside(["hangs", "fails"], step)
        return guard.has_failed(item)

    wait_for(lambda: has_failed("fails"))
    released.set()
    wait_for(lambda: has_failed("hangs"))
    assert started.count("hangs") == 1


@pytest.mark.django_db(transaction=True)
def test_an_experiment_whose_git_hangs_says_so_and_the_others_are_read(lab, owner, clock, monkeypatch):
    clock.freeze()
    for name in ("hangs", "sound"):
        lab.experiment(name=name)
    project = projects.register(str(lab.repo), by=owner)
    released = Event()
    read = headlines.read
    monkeypatch.setattr(
        headlines, "read", lambda folder, stamp: (folder.name == "sound" or released.wait()) and read(folder, stamp)
    )
    monkeypatch.setattr(experiment_supervisor, "_PATIENCE_WITH_GIT", 0)
    for name in ("hangs", "sound"):
        lab.experiment(name=name, experiment={"description": "New"})
    supervisor = ExperimentSupervisor(clock=clock)

    def is_read(name):
        clock.skip(60)
        supervisor.tick(0)
        return project.experiments.get(name=name).description == "New"

    wait_for(lambda: is_read("sound") and Notice.objects.filter(title__contains="hangs").exists())
    assert "git is slow to answer" in ItemFailure.objects.get().message
    assert Notice.objects.get(title__contains="hangs").title.endswith("has an error that lasts")
    released.set()
    wait_for(lambda: is_read("hangs"))
    assert not ItemFailure.objects.exists()
