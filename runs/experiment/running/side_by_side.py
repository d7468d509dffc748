"""Agents at work side by side. A Shell takes charge of all its process's children, so each lane is a process."""

import os
import subprocess
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection, Pipe, wait

from runs.attempt.events import Step
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records.state import Outcome
from runs.experiment.records.stops import RepeatedFailure
from runs.experiment.records.writer import RunWriter
from runs.experiment.running.lane_messages import LaneJob, LaneNews, LaneStop, receive, send
from runs.experiment.running.prompt import Assignment
from runs.experiment.running.work import Work, lost_work
from runs.git.slots import Slot
from runs.process import descendants
from runs.process.shell import Shell


def work_side_by_side(
    tasks: Sequence[Assignment], slots: Sequence[Slot], writer: RunWriter, shell: Shell
) -> list[Work]:
    """Do each task in its slot, and wait for all. A lane that died leaves its claim, for the caller to salvage."""
    lanes: list[_LaneProcess] = []
    try:
        lanes.extend(_LaneProcess(task, slot) for task, slot in zip(tasks, slots, strict=True))
        is_stopping = False
        while busy := {lane.pipe: lane for lane in lanes if lane.work is None}:
            if not is_stopping and shell.must_stop():
                is_stopping = True
                for pipe in busy:
                    send(pipe, LaneStop())
            for ready in wait(busy, timeout=0.05):
                assert isinstance(ready, Connection)
                busy[ready].take_news(writer)
    finally:
        for lane in lanes:
            lane.pipe.close()
        for lane in lanes:
            lane.process.wait()
    return [lane.work for lane in lanes if lane.work]


class _LaneProcess:
    """The runner's end of a lane. runs/experiment/lanes.py is the other."""

    def __init__(self, task: Assignment, slot: Slot) -> None:
        self._task = task
        self._tag = f"{task.context.folder.tag}_LANE_{task.lane}"
        self.work: Work | None = None
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "runs.experiment.lanes", str(theirs.fileno())],
                env={**os.environ, self._tag: "1", "PAWL_LANE": str(task.lane)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        send(self.pipe, LaneJob.of(task, slot))

    def take_news(self, writer: RunWriter) -> None:
        """Read the lane's next message, and log it."""
        try:
            news = receive(self.pipe, LaneNews)
        except (EOFError, OSError):
            descendants.end(lambda: descendants.tagged(self._tag))  # its agent must not spend on unwatched
            verdict = Verdict(Outcome.KILLED, "its lane's process died", failure_kind=RepeatedFailure.AGENT)
            news = LaneNews(work=lost_work(self._task, verdict))
        if news.step:
            writer.lane_step(self._task.number, news.step)
        if news.warning:
            writer.warn(news.warning)
        if news.work:
            self.work = news.work
            writer.lane_step(self._task.number, Step.IDLE)
