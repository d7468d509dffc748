"""Removing runs and repositories: what goes, what stays, and what stands in the way."""

import shutil

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from control.fleet import projector
from control.models import Attempt, Experiment, Mission, Project, Route
from control.models.totals import total_spend
from control.services import accounts, cards, fleet, missions, projects, removal, spending
from runs.errors import ConflictError
from runs.files import lock
from tests.support.lab import LOWER, replay
from tests.support.missions import WRITE, card, says

SPENDS = replay("claude/success")


def spent():
    return spending.report(spending.SpendQuery(), timezone.now().date()).total.usd


@pytest.fixture
def ran(lab, bridge):
    lab.experiment(f"{SPENDS}; {LOWER}", agent={"format": "claude"})
    lab.run()
    projector.add_new_folders(bridge.project)
    return Experiment.objects.get()


def test_a_missions_branch_and_its_cost_stay_and_its_route_gets_nothing_back(bridge):
    agent = {"command": f"{SPENDS}; {WRITE}", "stdin": "prompt", "format": "claude"}
    fleet.add_route({"name": "r", "tier": "t", "agent": agent}, by=bridge.owner)
    assert bridge.run({"tier": "t"}) == "completed"
    cost, branch = spent(), bridge.mission.branch
    folder = bridge.attempt(1).folder
    removal.remove(bridge.mission, by=bridge.owner)
    assert (Mission.objects.count(), Attempt.objects.count(), folder.exists()) == (0, 0, False)
    assert bridge.lab.git("show", f"{branch}:a.txt") == "1"
    assert spent() == total_spend(route=Route.objects.get().name).usage.usd == cost > 0


def test_what_has_not_ended_stays_and_so_does_its_repository(bridge):
    bridge.run(cards=[card("a", executor="external")])
    for thing in (bridge.mission, bridge.project):
        with pytest.raises(ConflictError, match="Cancel it first"):
            removal.remove(thing, by=bridge.owner)
    missions.cancel(bridge.mission, by=bridge.owner)
    with pytest.raises(PermissionDenied):
        removal.remove(bridge.project, by=accounts.add_user("vic", "viewer"))
    removal.remove(bridge.project, by=bridge.owner)
    assert not Project.objects.exists()


def test_a_dismissed_mission_shows_again_when_it_fails_again(bridge):
    bridge.run(says(result="failed"), limits={"max_attempts": 1})
    assert bridge.answer("fail") == "failed"
    removal.dismiss(bridge.mission, by=bridge.owner)
    assert Mission.objects.get().is_dismissed
    cards.retry(bridge.card(), by=bridge.owner)
    bridge.settle()
    assert bridge.answer("fail") == "failed"
    assert not Mission.objects.get().is_dismissed


@pytest.mark.slow
def test_a_committed_config_stays_and_the_experiment_comes_back_only_when_it_runs(lab, bridge, ran):
    lab.git("add", "-f", ".pawl/x/config.toml", ".pawl/x/program.md")
    with lock.acquire(ran.source.lock), pytest.raises(ConflictError, match="Stop it first"):
        removal.remove(ran, by=bridge.owner)
    removal.remove(ran, by=bridge.owner)
    projector.add_new_folders(bridge.project)
    assert sorted(path.name for path in lab.folder.iterdir()) == ["config.toml", "program.md"]
    assert not Experiment.objects.exists()
    lab.run()
    projector.add_new_folders(bridge.project)
    assert Experiment.objects.get().attempts.count() == 1


@pytest.mark.slow
def test_a_cost_counts_once_when_a_repository_is_added_again_and_still_when_a_folder_is_made_anew(lab, bridge, ran):
    cost = spent()
    removal.remove(bridge.project, by=bridge.owner)
    assert spent() == cost > 0
    experiment = projects.register(str(lab.repo), by=bridge.owner).experiments.get()
    assert (experiment.attempts.count(), spent()) == (1, cost)

    shutil.rmtree(lab.folder)
    lab.experiment()
    projector.sync(experiment)
    assert (experiment.attempts.count(), spent()) == (0, cost)
