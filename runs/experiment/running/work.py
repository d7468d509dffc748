"""The agent's part of an iteration. It needs no ledger, so a lane can do it in a process of its own."""

from collections.abc import Callable
from dataclasses import dataclass

from runs.agents.usage import Spend
from runs.attempt.agent import AgentRun, Allowance, run_agent, spend_in
from runs.attempt.events import Step
from runs.attempt.workspace import Workspace
from runs.errors import InterruptError
from runs.experiment.judging.verdict import STOPPED, Verdict
from runs.experiment.records.guidance import read_guidance
from runs.experiment.records.state import Outcome
from runs.experiment.records.stops import RepeatedFailure
from runs.experiment.running.prompt import Assignment, build_prompt
from runs.experiment.settings.preflight import read_program
from runs.files.documents import now
from runs.git.candidate import Candidate
from runs.git.command import GitError


@dataclass(frozen=True)
class Work:
    verdict: Verdict | None  # None if there is a candidate to judge
    spend: Spend
    candidate: Candidate | None = None
    agent_exit: int | None = None
    was_cut: bool = False
    stop_reason: str | None = None
    last_message: str = ""


def do_work(task: Assignment, workspace: Workspace, step: Callable[[Step], None], warn: Callable[[str], None]) -> Work:
    step(Step.CREATE_WORKTREE)
    workspace.open(task.tip, task.logs)
    try:
        agent = _run_agent(task, workspace, step, warn)
    except InterruptError:
        agent = STOPPED
    step(Step.CAPTURE_DIFF)
    candidate = unsaved = None
    try:
        candidate = workspace.capture()
    except (GitError, PermissionError) as error:
        unsaved = Verdict(Outcome.INVALID, f"the change can't be saved: {error}", trouble=RepeatedFailure.AGENT)
    step(Step.RUN_TEARDOWN)
    workspace.close()
    if isinstance(agent, Verdict):
        return Work(agent, spend_in(task.logs, task.plan.state.dearest), candidate)
    code = agent.result.code
    exit_code = code if code is not None and code >= 0 else None
    if agent.fault:
        return Work(Verdict(Outcome.INVALID, str(agent.fault), fault=agent.fault), agent.spend, candidate, exit_code)
    verdict = _screen(task, agent, candidate) if candidate else unsaved
    return Work(verdict, agent.spend, candidate, exit_code, code is None, agent.result.stop_reason, agent.summary)


def _run_agent(
    task: Assignment, workspace: Workspace, step: Callable[[Step], None], warn: Callable[[str], None]
) -> AgentRun | Verdict:
    folder, config, state = task.plan.folder, task.plan.config, task.plan.state
    step(Step.RUN_SETUP)
    if complaint := workspace.set_up():
        return Verdict(Outcome.INVALID, complaint, trouble=RepeatedFailure.SETUP)
    step(Step.BUILD_PROMPT)
    workspace.mark_start()
    budget = min(config.iteration.budget, (state.deadline - now()).total_seconds())
    if budget <= 0:
        return Verdict(Outcome.KILLED, "the deadline passed before the agent could start")
    guidance, warnings = read_guidance(folder)
    for warning in warnings:
        warn(warning)
    prompt = workspace.secrets.redact(build_prompt(read_program(folder), task, guidance, budget))
    (task.logs / "prompt.md").write_text(prompt, encoding="utf-8")
    step(Step.INVOKE_AGENT)
    money = config.budget
    caps = money.each & money.whole.less(state.spent.charged, shared_by=task.lanes)
    allowance = Allowance(budget, caps, money.stand_in(state.dearest))
    return run_agent(workspace, config.agent, prompt, allowance, number=task.number)


def _screen(task: Assignment, agent: AgentRun, candidate: Candidate) -> Verdict | None:
    """The outcomes that need no score."""
    if candidate.leaks:
        return Verdict(Outcome.DENIED, "the change holds the value of a secret variable")
    if candidate.paths:
        denial = task.plan.boundaries.check(candidate.paths)
        trouble = RepeatedFailure.SCORER_EDIT if denial and denial.edits_scorer else None
        return Verdict(Outcome.DENIED, denial.reason, trouble=trouble) if denial else None
    if agent.result.ok:
        return Verdict(Outcome.NOOP, "the agent changed nothing")
    trouble = RepeatedFailure.AGENT if now() < task.plan.state.deadline else None
    return Verdict(Outcome.INVALID, agent.failure_message("the agent changed nothing and"), trouble=trouble)
