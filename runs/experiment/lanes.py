"""Agents at work side by side. A Shell takes charge of all its process's children, so each lane is a process."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait

from runs.attempt.agent import spend_in
from runs.attempt.events import Step
from runs.attempt.workspace import Workspace
from runs.errors import PawlError, explain
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records.requests import StopListener
from runs.experiment.records.state import Outcome
from runs.experiment.records.stops import Reason, RepeatedFailure, Stop
from runs.experiment.records.writer import RunWriter
from runs.experiment.running.prompt import Assignment
from runs.experiment.running.work import Work, do_work
from runs.git.slots import Slot
from runs.process import descendants
from runs.process.shell import Shell


def work_side_by_side(
    tasks: Sequence[Assignment], slots: Sequence[Slot], ledger: RunWriter, shell: Shell
) -> list[Work]:
    """A lane that died leaves its claim on its slot, for the caller to salvage."""
    lanes: list[_Lane] = []
    try:
        lanes.extend(_Lane(task, slot) for task, slot in zip(tasks, slots, strict=True))
        told = False
        while busy := {lane.pipe: lane for lane in lanes if lane.work is None}:
            if not told and (told := shell.must_stop()):
                for lane in busy.values():
                    lane.send("stop")
            for pipe in wait(busy, timeout=0.05):
                assert isinstance(pipe, Connection)
                busy[pipe].hear(ledger)
    finally:
        for lane in lanes:
            lane.pipe.close()
        for lane in lanes:
            lane.process.wait()
    return [lane.work for lane in lanes if lane.work]


class _Lane:
    """The runner's end."""

    def __init__(self, task: Assignment, slot: Slot) -> None:
        self._task, self._tag = task, f"{task.plan.folder.tag}_LANE_{task.lane}"
        self.work: Work | None = None
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env={**os.environ, self._tag: "1", "PAWL_LANE": str(task.lane)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.send((task, slot))

    def send(self, message: object) -> None:
        with suppress(OSError):  # it has died, as the next read will show
            self.pipe.send(message)

    def hear(self, ledger: RunWriter) -> None:
        try:
            message = self.pipe.recv()
        except (EOFError, OSError):
            descendants.end(lambda: descendants.tagged(self._tag))  # its agent must not spend on unwatched
            message = _lost(
                self._task, Verdict(Outcome.KILLED, "its lane's process died", trouble=RepeatedFailure.AGENT)
            )
        if isinstance(message, Step):
            ledger.lane_step(self._task.number, message)
        elif isinstance(message, Work):
            self.work = message
            ledger.lane_step(self._task.number, Step.IDLE)
        else:
            ledger.warn(message)


def _lost(task: Assignment, verdict: Verdict) -> Work:
    return Work(verdict, spend_in(task.logs, task.plan.config.budget.stand_in(task.plan.state.dearest)))


def _serve(pipe: Connection) -> None:
    """The lane's end. Once it has its job, any word from the runner means stop, as does the runner's death."""

    def send(message: object) -> None:
        with suppress(OSError):
            pipe.send(message)

    signals = StopListener(None)
    task, slot = pipe.recv()
    plan = task.plan
    shell = Shell(plan.folder.tag, lambda: signals.is_urgent() or pipe.poll())
    try:
        workspace = Workspace(plan.repository, slot, shell, plan.config.recipe(plan.folder), send)
        work = do_work(task, workspace, send, send)
    except (PawlError, OSError) as error:
        work = _lost(task, Verdict(Outcome.KILLED, explain(error), stop=Stop(Reason.ERROR, explain(error))))
    finally:
        shell.end_lingering()
    send(work)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
