"""The first half of an attempt: reset a checkout, set it up, let an agent work, take its change, and tear down."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from runs.agents.conversation import AgentStart
from runs.agents.settings import AgentSettings
from runs.attempt.agent import AFRESH, AgentRun, Allowance, run_agent
from runs.attempt.events import Step
from runs.attempt.resuming import Resumption, resume_or_start_afresh
from runs.attempt.workspace import Workspace
from runs.errors import InterruptError
from runs.files.atomic import write_atomic
from runs.git.candidate import Candidate
from runs.git.command import GitError
from runs.git.snapshot import StartMark
from runs.outages import again_if_the_disk_fills

T = TypeVar("T")


@dataclass
class Product(Generic[T]):
    """What came of an agent's time in a checkout."""

    result: T | None = None  # None if it was stopped, or if setup failed
    setup_failure: str | None = None  # where that ended the attempt
    candidate: Candidate | None = None  # None if no agent started, or if its changes don't count
    capture_error: GitError | PermissionError | None = None  # why its change can't be saved


@dataclass(frozen=True)
class Producer:
    """Takes one attempt through these steps, and tells `step` of each."""

    workspace: Workspace
    step: Callable[[Step], None]
    writes: bool = True  # False for a role whose changes are dropped

    @contextmanager
    def produce(
        self, start: str, logs: Path, work: Callable[[str | None], T], *, needs_setup: bool = True
    ) -> Iterator[Product[T]]:
        """Run `work` in a checkout of the commit `start`. Without `needs_setup`, it is handed setup's failure.

        The checkout stays claimed for the length of the block, so what the caller writes down there survives a crash.
        """
        product: Product[T] = Product()
        try:
            failure = again_if_the_disk_fills(partial(self._prepare, start, logs))
            if failure and needs_setup:
                product.setup_failure = failure
            else:
                self.step(Step.BUILD_PROMPT)
                self.workspace.mark_start()
                self.workspace.require_room()
                product.result = work(failure)
        except InterruptError:
            pass  # what the agent has changed so far is saved all the same
        self.capture(product)
        yield product
        self.step(Step.RUN_TEARDOWN)
        self.workspace.close()

    def run_agent(
        self,
        agent: AgentSettings,
        prompt: str,
        allowance: Allowance,
        *,
        number: int,
        variables: Mapping[str, str] = {},
        files: Mapping[str, str] = {},
        resume: Resumption | None = None,
    ) -> AgentRun:
        """Save the prompt, without secrets, and run the agent on it. `files` go in the exchange folder.

        With `resume`, the agent goes on in a fork of that conversation, and `prompt` is for a fresh start, should that
        fail. The result's `start` tells which happened, and why.
        """

        def run_once(text: str, allowed: Allowance, start: AgentStart) -> AgentRun:
            text = self.workspace.secrets.redact(text)
            write_atomic(self.workspace.logs / "prompt.md", text, durable=False)
            self.step(Step.INVOKE_AGENT)
            return run_agent(
                self.workspace,
                agent,
                text,
                allowed,
                number=number,
                read_only=not self.writes,
                variables=variables,
                files=files,
                start=start,
            )

        if resume is None:
            return run_once(prompt, allowance, AFRESH)
        return resume_or_start_afresh(run_once, self.workspace, agent, resume, prompt, allowance)

    def capture(self, product: Product[T]) -> None:
        """Add the change that is in the checkout to the product."""
        if not self.writes:
            return
        self.step(Step.CAPTURE_DIFF)
        try:
            product.candidate = self.workspace.capture()
        except (GitError, PermissionError) as error:
            product.capture_error = error

    def _prepare(self, start: str, logs: Path) -> str | None:
        """Reset the checkout and set it up. Returns what went wrong in setup."""
        self.step(Step.CREATE_WORKTREE)
        self.workspace.open(start, logs)
        StartMark.set(self.workspace.checkout)
        self.step(Step.RUN_SETUP)
        try:
            return self.workspace.set_up()
        except OSError:
            self.workspace.close()  # what setup has started must not meet the next try's
            raise
