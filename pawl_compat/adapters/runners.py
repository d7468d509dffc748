"""The runners' old names that now stand for a part of runs/attempt."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from runs.attempt.events import Step
from runs.attempt.produce import Product
from runs.attempt.workspace import Workspace
from runs.card.records.packet import Report
from runs.card.running import work
from runs.card.running.session import AttemptSession
from runs.errors import PawlError
from runs.experiment.checking import measure_start
from runs.experiment.records.requests import StopListener
from runs.experiment.settings.preflight import RunContext
from runs.files.scratch import scratch_folder
from runs.git.slots import Role
from runs.process.shell import Shell, StopPolicy
from runs.scoring.noise import Noise


class _OldWatcher:
    """A program's own watcher, which has `objection` for what is now `stop_reason`."""

    def __init__(self, watcher: Any) -> None:
        self.sift = watcher.sift
        self.stop_reason = self.objection = watcher.objection


class Conduct(StopPolicy):
    def __init__(self, watcher: Any = None, idle_timeout: float | None = None, sigint_first: bool = False) -> None:
        super().__init__(watcher and _OldWatcher(watcher), idle_timeout, sigint_first)


@contextmanager
def site_checkout(self: AttemptSession, role: Role, commit: str) -> Iterator[Workspace]:
    with self.take_workspace(role) as workspace:
        workspace.open(commit, self.folder.path)
        yield workspace


def site_set_up(self: AttemptSession, workspace: Workspace, commit: str) -> list[str]:
    self.step(Step.RUN_SETUP)
    failure = workspace.set_up()
    if failure and commit == self.packet.base:
        raise PawlError(f"On untouched code, {failure}")
    return [f"In this checkout, {failure}"] if failure else []


def keep(site: AttemptSession, workspace: Workspace, report: Report) -> Report:
    product = Product(report)
    work.remove_written_result(site, workspace)
    site.producer(workspace).capture(product)
    return work.save(site, product)


def check(plan: RunContext, inbox: StopListener, warn: Callable[[str], None]) -> tuple[Noise, float]:
    """Measure the code that a run would start from, and say how long a run of the scorer takes."""
    shell = Shell(f"PAWL_RUN_{uuid4().hex}", inbox.is_urgent)
    try:
        with scratch_folder() as logs:
            return measure_start(plan, shell, logs, warn)
    finally:
        shell.end_lingering()
