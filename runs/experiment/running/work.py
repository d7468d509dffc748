"""The agent's part of an iteration. It writes none of the run's own files, so a lane's process can do it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from runs.agents.failures import REMEDIES, Fault
from runs.agents.usage import Spend
from runs.attempt.agent import AgentRun, Allowance, spend_in
from runs.attempt.events import Step
from runs.attempt.produce import Producer, Product
from runs.attempt.workspace import Workspace
from runs.experiment.judging.verdict import STOPPED, Verdict
from runs.experiment.records.guidance import read_guidance
from runs.experiment.records.notes import read_notes
from runs.experiment.records.state import Outcome
from runs.experiment.records.stops import RepeatedFailure
from runs.experiment.running import agents_notes
from runs.experiment.running.plain_output import summary_of
from runs.experiment.running.prompt import Assignment, build_prompt
from runs.experiment.settings.limits import funds
from runs.experiment.settings.preflight import read_program
from runs.files.atomic import write_atomic
from runs.files.documents import now
from runs.files.text import excerpt
from runs.git.candidate import Candidate
from runs.git.command import Git
from runs.git.merge import between

_DESCRIPTION_CHARS = 6000
_SUMMARY_CHARS = 1000
_OUTPUT_BYTES = 20_000


@dataclass(frozen=True)
class Work:
    """What an agent's time in the checkout came to."""

    verdict: Verdict | None  # None if there is a candidate to judge
    spend: Spend
    candidate: Candidate | None = None
    agent_exit: int | None = None
    was_cut: bool = False
    stop_reason: str | None = None
    last_message: str = ""
    fault: Fault | None = None  # that cut the agent off
    refusal: str = ""  # the provider's words, if the agent ended on an error that is no outage
    opening_words: str = ""  # of the last message, of which `last_message` has only a part if it is long


def do_work(task: Assignment, workspace: Workspace, step: Callable[[Step], None], warn: Callable[[str], None]) -> Work:
    """Let the agent work on the tip, and say whether it left a candidate to judge."""
    producer = Producer(workspace, step)
    start = task.start or task.tip
    with producer.produce(start, task.logs, lambda setup_failure: _run_agent(task, producer, warn)) as product:
        if start != task.tip and product.candidate and product.candidate.paths:
            product.candidate = _with_parents_change(task, workspace, product.candidate)
    agent = product.result
    if not isinstance(agent, AgentRun):
        verdict = agent or STOPPED
        if product.setup_failure:
            verdict = Verdict(Outcome.INVALID, product.setup_failure, failure_kind=RepeatedFailure.SETUP)
        return Work(verdict, spend_in(task.logs, task.context.state.dearest), product.candidate)
    code = agent.result.code
    exit_code = code if code is not None and code >= 0 else None
    has_change = bool(product.candidate and product.candidate.paths)
    if agent.fault and (agent.fault.failure in REMEDIES or not has_change):
        verdict = Verdict(Outcome.INVALID, str(agent.fault), fault=agent.fault)
        return Work(verdict, agent.spend, product.candidate, exit_code, fault=agent.fault)
    early_end = f"was cut off: {agent.fault}".rstrip(".") if agent.fault else agent.early_end
    words = agent.last_message
    summary = agent.summary
    if not task.context.config.agent.speaks:
        words = summary_of(excerpt(agent.result.stdout, _OUTPUT_BYTES, from_end=True), words)
        summary = words[:_SUMMARY_CHARS]
    return Work(
        _screen(task, agent, product, workspace.checkout.git),
        agent.spend,
        product.candidate,
        exit_code,
        was_cut=code is None,
        stop_reason=early_end if has_change else agent.result.stop_reason,
        last_message=summary,
        fault=agent.fault,
        refusal=agent.refusal,
        opening_words=words[:_DESCRIPTION_CHARS],
    )


def lost_work(task: Assignment, verdict: Verdict) -> Work:
    """The work of a lane that came to no end, charged with what its files show."""
    stand_in = task.context.config.budget.stand_in(task.context.state.dearest)
    return Work(verdict, spend_in(task.logs, stand_in))


def _with_parents_change(task: Assignment, workspace: Workspace, step: Candidate) -> Candidate:
    """All that an attempt which built on another would bring to the branch. Its own part stays in step.diff."""
    git = workspace.checkout.git
    diff = task.logs / "changes.diff"
    write_atomic(task.logs / "step.diff", diff.read_bytes(), durable=False)
    whole = replace(step, parent=task.tip, paths=between(git, task.tip, step.tree).paths)
    return whole.save_redacted_diff(git, diff, workspace.secrets)


def _run_agent(task: Assignment, producer: Producer, warn: Callable[[str], None]) -> AgentRun | Verdict:
    folder = task.context.folder
    config = task.context.config
    state = task.context.state
    seconds = min(config.iteration.budget, (state.deadline - now()).total_seconds())
    if seconds <= 0:
        return Verdict(Outcome.KILLED, "the deadline passed before the agent could start")
    guidance, warnings = read_guidance(folder)
    for warning in warnings:
        warn(warning)
    notes = read_notes(folder)
    prompt = build_prompt(read_program(folder), task, guidance, seconds, notes)
    allowance = _allowance(task, seconds)
    copy = agents_notes.copy_in(producer.workspace)
    variables = {"PAWL_NOTES": str(copy)}
    try:
        return producer.run_agent(
            config.agent, prompt, allowance, number=task.number, variables=variables, files={copy.name: notes}
        )
    finally:
        agents_notes.take_back(folder, producer.workspace, notes, warn)


def _allowance(task: Assignment, seconds: float) -> Allowance:
    """The attempt's share of the run's budget, and of its route's."""
    config = task.context.config
    state = task.context.state
    caps = config.budget.each & funds(state, config).share(task.lanes)
    stand_in = config.budget.stand_in(state.dearest)
    terms = task.terms
    if terms is None:
        return Allowance(seconds, caps, stand_in)
    pacing = terms.pacing and terms.pacing.model_copy(update={"deadline": state.deadline})
    return Allowance(seconds, caps & terms.caps, stand_in | terms.stand_in, pacing)


def _screen(task: Assignment, agent: AgentRun, product: Product[AgentRun | Verdict], git: Git) -> Verdict | None:
    """The outcome, if it needs no score."""
    candidate = product.candidate
    if candidate is None:
        notes = f"the change can't be saved: {product.capture_error}"
        return Verdict(Outcome.INVALID, notes, failure_kind=RepeatedFailure.AGENT)
    if candidate.leaks:
        return Verdict(Outcome.DENIED, "the change holds the value of a secret variable")
    if denial := task.context.boundaries.check_change(git, candidate):
        failure_kind = RepeatedFailure.SCORER_EDIT if denial.edits_scorer else None
        return Verdict(Outcome.DENIED, denial.reason, failure_kind=failure_kind)
    if candidate.paths:
        return None
    if agent.result.ok:
        notes = "the agent changed nothing that can be kept" if candidate.left_out else "the agent changed nothing"
        return Verdict(Outcome.NOOP, notes)
    failure_kind = RepeatedFailure.AGENT if now() < task.context.state.deadline else None
    return Verdict(Outcome.INVALID, agent.failure_message("the agent changed nothing and"), failure_kind=failure_kind)
