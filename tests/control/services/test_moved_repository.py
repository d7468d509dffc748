"""A repository that is moved: its missions say so, can be cancelled, and go on in the new place."""

import shutil

import pytest

from control.fleet.experiment_supervisor import ExperimentSupervisor
from control.models import AuditEntry, Project
from control.services import missions, projects
from runs.errors import ConfigError
from tests.support.lab import Lab
from tests.support.missions import PASS, WRITE, until

WAITS = f"echo > $OUT/reached; {until('go')}"
COUNTED = f"echo ran >> $OUT/runs; {WRITE}"
MOMENTS = {
    "agent": {"worker": f"{COUNTED}; {WAITS}"},
    "gate": {"worker": COUNTED, "gate": f"{WAITS}; git status"},
    "review": {"worker": COUNTED, "auditor": f"{WAITS}; {PASS}"},
    "landing": {"worker": COUNTED, "gate": f"if test -e $OUT/gated; then {WAITS}; fi; touch $OUT/gated"},
}


def move(lab):
    lab.repo = lab.repo.rename(lab.base / "elsewhere")


def move_at(bridge, moment):
    bridge.submit(**MOMENTS[moment])
    if moment == "landing":  # the gate runs again only on a branch that has moved
        commit = bridge.lab.commit({"mine.txt": "mine"})
        bridge.lab.git("branch", "-f", bridge.mission.branch, commit)
    bridge.started("reached")
    move(bridge.lab)
    (bridge.lab.out / "go").touch()
    bridge.until(lambda: bridge.mission.status == "waiting" and not bridge.engine.card_supervisor.tick(0))
    assert "the repository is no longer at" in bridge.mission.status_message


@pytest.mark.slow
@pytest.mark.parametrize("moment", MOMENTS)
def test_the_work_goes_on_in_the_new_place_and_no_agent_runs_again(bridge, client, moment):
    move_at(bridge, moment)
    assert bridge.notices() == [("needs_you", "is waiting")]

    client.force_login(bridge.owner)
    answer = client.patch(f"/api/v1/projects/{bridge.project.pk}", {"path": str(bridge.lab.repo)}, "application/json")

    assert answer.json()["path"] == str(bridge.lab.repo)
    bridge.until(lambda: bridge.mission.has_ended)
    assert bridge.mission.status == "completed"
    assert bridge.landed()["a.txt"] == "1"
    assert bridge.lab.noted("runs") == "ran"
    assert bridge.mission.attempts.filter(kind="review").count() == (moment == "review")
    assert AuditEntry.objects.filter(action="project.moved").exists()


@pytest.mark.slow
def test_it_goes_on_by_itself_when_the_repository_is_put_back(bridge):
    move_at(bridge, "agent")
    bridge.lab.repo = bridge.lab.repo.rename(bridge.project.path)
    bridge.until(lambda: bridge.mission.has_ended)
    assert bridge.mission.status == "completed"
    assert bridge.lab.noted("runs") == "ran"


@pytest.mark.slow
def test_it_can_be_paused_and_cancelled_with_the_repository_deleted(bridge):
    move_at(bridge, "landing")
    shutil.rmtree(bridge.lab.repo)
    missions.pause(bridge.mission, by=bridge.owner)
    missions.cancel(bridge.mission, by=bridge.owner)
    assert bridge.settle() == "cancelled"


def test_the_page_takes_only_the_same_repository(bridge, client):
    bridge.submit()
    client.force_login(bridge.owner)
    page = f"/projects/{bridge.project.pk}/move/"
    other = Lab(bridge.lab.base, repo="other")
    other.git("commit", "--amend", "-qm", "another history")
    other.git("reflog", "expire", "--expire=now", "--all")
    other.git("prune")

    assert "a repository is still here" in client.post(page, {"path": other.repo}).text
    move(bridge.lab)
    assert page in client.get("/").text
    assert page in client.get(bridge.mission.get_absolute_url()).text
    assert "lacks the commit" in client.post(page, {"path": other.repo}).text
    missions.cancel(bridge.mission, by=bridge.owner)
    assert "is another repository" in client.post(page, {"path": other.repo}).text
    assert client.post(page, {"path": bridge.lab.repo}).status_code == 302
    assert page not in client.get("/").text


def test_experiments_are_followed_in_the_new_place_even_if_that_was_added_too(lab, owner, register):
    lab.experiment()
    experiment = register()
    supervisor = ExperimentSupervisor()
    supervisor.tick(0)
    move(lab)
    register()

    projects.relocate(experiment.project, str(lab.repo), by=owner)
    supervisor.tick(1)
    lab.experiment(experiment={"description": "Moved"})
    supervisor.tick(2)

    assert Project.objects.get().experiments.get(pk=experiment.pk).description == "Moved"


@pytest.mark.slow
def test_the_command_points_a_project_at_its_new_place(lab):
    lab.experiment()
    lab.pawl("rebuild")
    move(lab)
    assert f"Project 1 is now at {lab.repo}." in lab.pawl("project", "move", "1", ".").stdout
    assert "there is no project 2" in lab.pawl("project", "move", "2", ".", code=1).stderr


def test_another_clone_is_not_taken_for_the_moved_repository(bridge):
    bridge.lab.git("clone", "-q", ".", "../clone")
    bridge.submit()
    move(bridge.lab)

    with pytest.raises(ConfigError, match="has no branch pawl/mission-"):
        projects.relocate(bridge.project, str(bridge.lab.base / "clone"), by=bridge.owner)
