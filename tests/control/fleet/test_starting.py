"""Runners that start slowly, never start or fall silent, and which process is then signalled."""

import os
import signal
import subprocess
import sys
from itertools import count

import pytest

from control.fleet import launcher
from control.fleet.experiment_supervisor import ExperimentSupervisor
from control.services import experiments, missions
from runs.card.records.folder import AttemptFolder
from runs.files import lock
from runs.git.slots import Claim, Slot
from runs.process import runner
from tests.support.lab import is_alive, wait_for
from tests.support.missions import DONE, WRITE, first

pytestmark = pytest.mark.slow
HELD_UP = """
import os, sys
if any(word.startswith("--lock-fd") for word in sys.orig_argv):
    os.system(f"echo {os.getpid()} >> $OUT/starting; until test -e $OUT/go; do sleep .02; done")
"""


@pytest.fixture
def slow_start(lab, monkeypatch):
    """Each runner notes its pid in $OUT/starting, and waits for $OUT/go before any of Pawl's code runs."""
    (lab.base / "site").mkdir()
    (lab.base / "site/sitecustomize.py").write_text(HELD_UP)
    lab.env["PYTHONPATH"] = str(lab.base / "site")
    monkeypatch.setattr(launcher, "CALLER_ENVIRONMENT", lab.env)


@pytest.fixture
def bystander(lab):
    """Starts a process that is not Pawl's."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-c", "import time; time.sleep(300)", *arguments]
        started.append(subprocess.Popen(command, **{"env": lab.env} | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def let_a_minute_pass(bridge, until=lambda: False):
    supervisor = bridge.engine.card_supervisor
    start = supervisor._ticked_at
    for second in range(1, 61):
        if not until():
            supervisor.tick(start + second)
    supervisor._ticked_at = start


def test_a_cards_runner_that_is_slow_to_start_is_waited_for(slow_start, bridge):
    bridge.submit()
    pid = int(bridge.started("starting"))
    assert bridge.file(1, "run.lock") == ""  # and not this process's pid
    let_a_minute_pass(bridge)
    assert is_alive(pid)
    (bridge.lab.out / "go").touch()
    assert bridge.settle() == "completed"
    assert bridge.ends()[0] == "work complete"


def test_a_cards_runner_that_never_starts_ends_in_a_question(slow_start, bridge, monkeypatch):
    bridge.submit()
    pid = int(bridge.started("starting"))
    monkeypatch.setattr(runner, "START_LIMIT", 0.2)
    assert bridge.settle() == "waiting"
    assert "the runner did not start within" in bridge.question().text
    assert not is_alive(pid)


def test_a_card_whose_runner_has_not_started_can_be_paused_at_once(slow_start, bridge):
    bridge.submit()
    pid = int(bridge.started("starting"))
    missions.pause(bridge.mission, by=bridge.owner, now=True)
    assert bridge.settle() == "paused"
    assert not is_alive(pid)
    assert bridge.charged() == 0
    (bridge.lab.out / "go").touch()
    missions.resume(bridge.mission, by=bridge.owner)
    assert bridge.settle() == "completed"


@pytest.mark.parametrize("written", ["", "0", "-{pid}", "{pid}", "junk"])
def test_a_silent_runner_is_killed_whatever_its_lock_file_says(bridge, bystander, written):
    bridge.submit(f"{first('echo $PPID > $OUT/runner; sleep 300', 'true')}; {WRITE}; {DONE}")
    pid = int(bridge.started("runner"))
    path = AttemptFolder.of(bridge.mission.pk, 1).lock
    with path.open() as reading:
        other = bystander(stdin=reading, start_new_session=True)
    os.kill(pid, signal.SIGSTOP)
    path.write_text(written.format(pid=other.pid))
    let_a_minute_pass(bridge, until=lambda: not is_alive(pid))
    wait_for(lambda: not is_alive(pid))
    assert other.poll() is None


def test_only_the_process_that_was_handed_this_lock_is_its_runner(tmp_path, bystander):
    with lock.acquire(tmp_path / "a.lock") as a, lock.acquire(tmp_path / "b.lock") as b:
        holder = bystander(pass_fds=[a.fileno()])
        anothers = bystander(runner.hand_over(b), pass_fds=[b.fileno()])
        assert not runner.kill(tmp_path / "a.lock")
        assert runner.kill(tmp_path / "b.lock")
    assert anothers.wait() == -signal.SIGKILL
    assert holder.poll() is None


@pytest.mark.parametrize(
    ("tag", "is_runner_alive", "is_ended"),
    [("PAWL_RUN_{}", False, True), ("PAWL_RUN_{}", True, False), ("MARK_{}", False, False)],
)
def test_a_claim_ends_only_what_a_dead_runner_left(lab, bystander, tag, is_runner_alive, is_ended):
    tag = tag.format(os.getpid())
    process = bystander(env=lab.env | {tag: "1"})
    slot = Slot(lab.out)
    slot.stake(Claim(tag=tag, logs=lab.out, tip="", pid=os.getpid() if is_runner_alive else None))
    slot.vacate()
    assert is_alive(process.pid) is not is_ended


@pytest.mark.parametrize(("then", "status"), [("go", "finished"), ("overdue", "failed"), ("stop", "new")])
def test_an_experiments_runner_that_is_slow_to_start(slow_start, lab, register, owner, monkeypatch, then, status):
    monkeypatch.setattr("control.fleet.jobs.is_fleet", lambda: False)  # a fleet would queue it for a worker
    lab.experiment()
    experiment, supervisor = register(), ExperimentSupervisor()
    seconds = count()
    experiments.start(experiment, by=owner)
    pid = int(lab.noted("starting"))
    for _ in range(60):
        assert supervisor.tick(next(seconds))
    assert is_alive(pid)
    if then == "go":
        (lab.out / "go").touch()
    elif then == "overdue":
        monkeypatch.setattr(runner, "START_LIMIT", 0)
    else:
        lab.pawl("stop", "x", "--now")
    wait_for(lambda: not supervisor.tick(next(seconds)))
    experiment.refresh_from_db()
    assert experiment.status == status
    assert ("did not start within" in experiment.status_message) is (then == "overdue")
    wait_for(lambda: not is_alive(pid))
