"""A poisoned experiment, repository, mission or attempt shows its error, and the rest go on."""

import json
import shutil
from pathlib import Path

import pytest

from control.captain import applying
from control.daemon.engine import Engine
from control.fleet import heartbeat, projector
from control.fleet.experiment_supervisor import ExperimentSupervisor
from control.models import Attempt, Experiment, ItemFailure, Mission
from control.services import experiments, missions, projects
from control.services.rebuild import rebuild
from control.web.live.broadcaster import Broadcaster
from control.web.live.topics import Topic
from runs.card.records.folder import AttemptFolder
from tests.support.lab import is_alive, wait_for
from tests.support.missions import DONE, WRITE, until

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]

FINISHED = Path(__file__).parents[2] / "data/autorize/finished"
HUGE = 10**19
AT = "2030-01-01T00:00:00Z"
HUGE_EVENT = json.dumps({"seq": HUGE, "ts": AT}) + "\n"
RECORD = {"iter": 11, "outcome": "noop", "started_at": AT, "ended_at": AT}
STATE = json.loads((FINISHED / "state.json").read_text())
ROUND = {"round": 1, "started_at": AT, "base_commit": "", "lanes": [{"lane": 1, "iter": HUGE}]}
# The file, its text, and how the error names it.
POISONS = {
    "seq": ("events.jsonl", HUGE_EVENT, "events.jsonl"),
    "date": ("events.jsonl", json.dumps({"seq": 1, "ts": "0001-01-01T00:00:00+10:00"}) + "\n", "events.jsonl"),
    "nesting": ("events.jsonl", "[" * 100_000 + "\n", "events.jsonl"),
    "record": ("iterations.jsonl", json.dumps(RECORD | {"diff_lines": HUGE}) + "\n", "iterations.jsonl"),
    "state": ("state.json", json.dumps(STATE | {"iterations_completed": HUGE}), "state.json"),
    "open attempt": ("state.json", json.dumps(STATE | {"iter_in_progress": HUGE}), "state.json"),
    "round": ("round-0001.json", json.dumps(ROUND), "round-*.json"),
}


def add_folders(lab, file="events.jsonl", text=HUGE_EVENT):
    """A poisoned experiment, and a sound one that is found after it. Returns the poisoned file."""
    for name in ("bad", "good"):
        config = shutil.copytree(FINISHED, lab.repo / ".autorize" / name) / "config.toml"
        config.write_text(config.read_text().replace('name = "words"', f'name = "{name}"'))
    path = lab.repo / ".autorize/bad" / file
    path.write_text(text)
    return path


@pytest.mark.parametrize("poison", POISONS)
@pytest.mark.parametrize("found_by", ["register", "rebuild", "supervisor"])
def test_a_poisoned_experiment_shows_its_error_and_later_ones_show(lab, owner, client, poison, found_by):
    file, text, named = POISONS[poison]
    projects.register(str(lab.repo), by=owner)
    add_folders(lab, file, text)

    if found_by == "register":
        projects.register(str(lab.repo), by=owner)
    elif found_by == "rebuild":
        rebuild()
    else:
        ExperimentSupervisor().tick(0)

    assert Experiment.objects.get(name="good").attempts.count() == 10
    bad = Experiment.objects.get(name="bad")
    (problem,) = client.get(f"/api/v1/experiments/{bad.pk}").json()["problems"]
    assert f"/bad/{named}" in problem
    assert "Correct that value" in problem
    assert f"/bad/{named}" in client.get(bad.get_absolute_url()).text
    assert client.get("/").text.count("has an error") == 1


def test_a_poisoned_experiment_is_backed_off_and_its_open_page_follows_the_repair(lab, owner, clock):
    clock.freeze()
    lab.experiment()
    experiment = projects.register(str(lab.repo), by=owner).experiments.get()
    supervisor = ExperimentSupervisor(clock=clock)
    broadcaster = Broadcaster()
    topic = Topic("experiment", experiment.pk)

    def header_after_tick(now):
        assert not supervisor.tick(now)
        return broadcaster.tick([topic], now)[topic]["experiments/_header.html"]

    assert "events.jsonl" not in header_after_tick(0)
    experiment.folder.events.write_text(HUGE_EVENT)
    assert "events.jsonl" in header_after_tick(10)
    experiment.folder.events.unlink()
    assert "events.jsonl" in header_after_tick(20)
    clock.skip(1)
    assert "events.jsonl" not in header_after_tick(30)


def test_a_person_can_still_steer_a_poisoned_experiment(lab, owner, register):
    lab.experiment()
    experiment = register()
    experiment.folder.events.write_text(HUGE_EVENT)

    experiments.tell(experiment, "Mind the gap.", by=owner)

    assert lab.lines("guidance.jsonl")[0]["text"] == "Mind the gap."
    assert "events.jsonl" in experiment.failures.get().message


def test_the_agent_of_a_poisoned_experiment_is_ended_when_its_runner_dies(lab, register):
    lab.experiment("echo $$ > $OUT/agent; sleep 300")
    experiment = register()
    runner = lab.spawn("run", "x")
    agent = int(lab.noted("agent"))
    runner.kill()
    runner.wait()
    experiment.folder.events.write_text(HUGE_EVENT)

    ExperimentSupervisor().tick(0)

    assert experiment.failures.exists()
    wait_for(lambda: not is_alive(agent))


def test_a_server_starts_on_a_repository_with_a_poisoned_experiment(lab, serve):
    path = add_folders(lab)

    server = serve()

    server.until(2, name="good", iterations_completed=10)
    assert str(path) in server.get("experiments/1")["problems"][0]
    path.unlink()
    server.until(1, problems=[], iterations_completed=10)


def test_a_repository_that_cant_be_searched_shows_on_the_overview(lab, owner, client, clock, monkeypatch):
    projects.register(str(lab.repo), by=owner)
    lab.experiment()
    supervisor = ExperimentSupervisor(clock=clock)

    with monkeypatch.context() as patch:
        patch.setattr(projector, "add_new_folders", lambda project: 1 / 0)
        supervisor.tick(0)
    assert "Pawl can't look for new experiments" in client.get("/").text

    clock.skip(1)
    supervisor.tick(1)
    assert "Pawl can't" not in client.get("/").text
    assert Experiment.objects.count() == 1


def test_a_mission_that_raises_shows_its_error_and_goes_on_once_it_can(bridge, client, clock, monkeypatch):
    client.force_login(bridge.owner)
    bridge.engine = Engine(clock=clock)
    bridge.submit()
    broken = bridge.mission
    decide = applying.run

    def overflow_for_one(pk):
        if pk == broken.pk:
            Mission.objects.filter(pk=pk).update(advances=HUGE)
        decide(pk)

    with monkeypatch.context() as patch:
        patch.setattr(applying, "run", overflow_for_one)
        assert bridge.run() == "completed"
    assert "Pawl can't decide the mission" in client.get(broken.get_absolute_url()).text
    assert "Pawl can't" not in client.get(bridge.mission.get_absolute_url()).text

    clock.skip(60)
    bridge.mission = broken
    assert bridge.settle() == "completed"
    assert not ItemFailure.objects.exists()


def test_an_attempt_that_raises_shows_its_error_and_its_work_lands_once_it_can(bridge, client, clock):
    client.force_login(bridge.owner)
    bridge.engine = Engine(clock=clock)
    bridge.submit(f"echo > $OUT/at-work; {until('go')}; {WRITE}; {DONE}")
    bridge.started("at-work")
    broken = bridge.attempt(1)
    events = AttemptFolder.of(broken.mission_id, 1).events
    poison = json.dumps({"seq": 99, "ts": AT, "iter": 1}).replace(AT, "0001-01-01T00:00:00+10:00") + "\n"
    with events.open("a") as file:
        file.write(poison)

    assert bridge.run() == "completed"
    assert str(events.parent) in client.get(broken.get_absolute_url()).text
    assert "attempt 1</a>" in client.get(broken.mission.get_absolute_url()).text

    events.write_text(events.read_text().replace(poison, ""))
    (bridge.lab.out / "go").touch()
    clock.skip(60)
    bridge.mission = broken.mission
    assert bridge.settle() == "completed"
    assert bridge.ends() == ["work complete", "land complete"]
    assert not ItemFailure.objects.exists()


def test_the_agent_of_an_attempt_that_is_backed_off_still_stops_when_asked(bridge, clock):
    clock.freeze()
    bridge.engine = Engine(clock=clock)
    bridge.submit("echo $$ > $OUT/pid; sleep 300")
    agent = int(bridge.started("pid"))
    with AttemptFolder.of(bridge.mission.pk, 1).events.open("a") as file:
        file.write(json.dumps({"seq": 99, "ts": "0001-01-01T00:00:00+10:00"}) + "\n")
    bridge.until(bridge.attempt(1).failures.exists)

    missions.pause(bridge.mission, by=bridge.owner, now=True)

    assert bridge.until(lambda: not is_alive(agent))


def test_an_attempt_that_cant_be_assigned_holds_up_no_other(bridge, clock):
    clock.freeze()
    bridge.submit(cards="ab", limits={"max_parallel": 2})
    applying.run(bridge.mission.pk)
    Attempt.objects.filter(number=1).update(packet="{")
    engine = Engine(has_worker=False, clock=clock)
    heartbeat.join(None, is_built_in=True)

    engine.tick()
    engine.tick()
    clock.skip(1)
    engine.tick()

    assert bridge.attempt(2).dealt_at is not None
    failure = bridge.attempt(1).failures.get()
    assert failure.task == "assign"
    assert failure.count == 2
