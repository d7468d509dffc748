"""One iteration: an agent's try, its judgement and its record."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from runs.agents.failures import Fault
from runs.agents.run import AgentRun, Allowance, run_agent, spend_in
from runs.errors import InterruptError, PawlError
from runs.experiment.folder import Folder
from runs.experiment.guidance import read_guidance
from runs.experiment.ledger import Ledger
from runs.experiment.preflight import Plan, read_program
from runs.experiment.prompt import build_prompt
from runs.experiment.state import Outcome, Record, Step
from runs.experiment.stops import Reason, Stop, Trouble, cannot_spend_on
from runs.experiment.summary import summarize
from runs.files.documents import now
from runs.files.text import printable
from runs.git.candidate import Candidate
from runs.git.command import GitError
from runs.scoring.acceptance import exact, format_score, is_better, is_placeholder, worst_score
from runs.scoring.judge import Judge, Rejection
from runs.workspace import Workspace


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    notes: str
    score: float | None = None
    commit: str | None = None
    trouble: Trouble | None = None
    stop: Stop | None = None
    fault: Fault | None = None


_STOPPED = Verdict(Outcome.KILLED, "stopped before it was judged")


def subject(folder: Folder, number: int, score: float) -> str:
    return f"{folder.flavor} iter {number}: score {exact(score)}"


def score_in_subject(folder: Folder, number: int, text: str) -> float | None:
    found = re.fullmatch(rf"{folder.flavor} iter {number}: score (-?[0-9.]+(?:e[-+]?[0-9]+)?)", text)
    return float(found[1]) if found else None


def count_diff_lines(logs: Path) -> int:
    with suppress(FileNotFoundError), (logs / "changes.diff").open("rb") as file:
        return sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 20), b""))
    return 0


class Iteration:
    def __init__(self, plan: Plan, ledger: Ledger, workspace: Workspace, judge: Judge, tip: str) -> None:
        self._plan, self._ledger, self._workspace, self._judge, self._tip = plan, ledger, workspace, judge, tip
        self._config = plan.config
        self._started_at = now()
        self._number = ledger.allocate()
        self._logs = plan.folder.iteration(self._number)
        self._agent: AgentRun | None = None
        self._candidate: Candidate | None = None

    def run(self) -> Verdict:
        step = self._ledger.step
        step(Step.CREATE_WORKTREE)
        self._workspace.open(self._tip, self._logs)
        verdict = self._work()
        step(Step.CAPTURE_DIFF)
        try:
            self._candidate = self._workspace.capture()
        except (GitError, PermissionError) as error:
            verdict = verdict or Verdict(Outcome.INVALID, f"the change can't be saved: {error}", trouble=Trouble.AGENT)
        step(Step.RUN_TEARDOWN)
        self._workspace.close()
        verdict = verdict or self._screen() or self._score()
        if verdict.outcome is Outcome.MERGED:
            step(Step.MERGE)
            verdict = self._merge(verdict)
        else:
            step(Step.DISCARD)
        step(Step.CLEANUP)
        record = self._wrap_up(verdict)
        step(Step.RECORD)
        self._ledger.record(record)
        return replace(verdict, stop=verdict.stop or cannot_spend_on(self._config, record, verdict.fault))

    def _work(self) -> Verdict | None:
        """Setup and the agent. A verdict here means that there is nothing to judge."""
        ledger, folder = self._ledger, self._plan.folder
        try:
            ledger.step(Step.RUN_SETUP)
            if complaint := self._workspace.set_up():
                return Verdict(Outcome.INVALID, complaint, trouble=Trouble.SETUP)
            ledger.step(Step.BUILD_PROMPT)
            self._workspace.mark_start()
            budget = min(self._config.iteration.budget, (ledger.state.deadline - now()).total_seconds())
            if budget <= 0:
                return Verdict(Outcome.KILLED, "the deadline passed before the agent could start")
            guidance, warnings = read_guidance(folder)
            for warning in warnings:
                ledger.warn(warning)
            prompt = build_prompt(read_program(folder), self._config, self._plan.boundaries, guidance, ledger, budget)
            prompt = self._workspace.secrets.redact(prompt)
            (self._logs / "prompt.md").write_text(prompt, encoding="utf-8")
            ledger.step(Step.INVOKE_AGENT)
            money, state = self._config.budget, ledger.state
            caps = money.each & money.whole.less(state.spent.charged)
            allowance = Allowance(budget, caps, money.stand_in(state.dearest))
            self._agent = run_agent(self._workspace, self._config.agent, prompt, allowance, number=self._number)
        except InterruptError:
            return _STOPPED
        fault = self._agent.fault
        return Verdict(Outcome.INVALID, str(fault), fault=fault) if fault else None

    def _screen(self) -> Verdict | None:
        """The outcomes that need no score."""
        assert self._agent
        assert self._candidate
        if self._candidate.leaks:
            return Verdict(Outcome.DENIED, "the change holds the value of a secret variable")
        if self._candidate.paths:
            denial = self._plan.boundaries.check(self._candidate.paths)
            trouble = Trouble.SCORER_EDIT if denial and denial.edits_scorer else None
            return Verdict(Outcome.DENIED, denial.reason, trouble=trouble) if denial else None
        result = self._agent.result
        if result.ok:
            return Verdict(Outcome.NOOP, "the agent changed nothing")
        trouble = Trouble.AGENT if now() < self._ledger.state.deadline else None
        return Verdict(Outcome.INVALID, self._agent.complaint("the agent changed nothing and"), trouble=trouble)

    def _score(self) -> Verdict:
        assert self._candidate
        self._ledger.step(Step.SCORE)
        commit = self._candidate.commit(self._workspace.checkout.git, f"Candidate {self._number}")
        try:
            measured = self._judge.measure(commit, self._logs)
        except InterruptError:
            return _STOPPED
        self._ledger.step(Step.DECIDE)
        if isinstance(measured, Rejection):
            return self._rejected(measured)
        best = self._ledger.state.best_score
        score, old = format_score(measured), format_score(best)
        if not is_better(measured, best, self._config.objective.direction):
            return Verdict(Outcome.DISCARDED, f"{score} is no better than the best, {old}", measured)
        return Verdict(
            Outcome.MERGED, "the first score" if best is None else f"improved from {old} to {score}", measured
        )

    def _rejected(self, rejection: Rejection) -> Verdict:
        objective = self._config.objective
        mode = objective.fail_mode if rejection.by == "scorer" else "invalid"
        if mode == "worst":
            return Verdict(Outcome.DISCARDED, rejection.reason, worst_score(objective.direction))
        stop = Stop(Reason.SCORER_FAILED, f'fail_mode is "abort", and {rejection.reason}') if mode == "abort" else None
        return Verdict(Outcome.INVALID, rejection.reason, stop=stop)

    def _merge(self, verdict: Verdict) -> Verdict:
        assert self._candidate
        assert verdict.score is not None
        folder = self._plan.folder
        commit = self._candidate.commit(
            self._workspace.checkout.git, subject(folder, self._number, verdict.score) + "\n"
        )
        try:
            self._plan.repository.move(folder.branch, commit, expected=self._tip)
        except PawlError as error:
            notes = f"{verdict.notes}, but couldn't land: {error} The change is in {self._logs / 'changes.diff'}."
            return Verdict(Outcome.KILLED, notes, verdict.score, stop=Stop(Reason.ERROR, notes))
        return Verdict(Outcome.MERGED, verdict.notes, verdict.score, commit)

    def _wrap_up(self, verdict: Verdict) -> Record:
        code = self._agent.result.code if self._agent else None
        spend = self._agent.spend if self._agent else spend_in(self._logs, self._ledger.state.dearest)
        cut = self._agent.result.objection if self._agent and not verdict.fault else None
        record = Record(
            **dict(spend),
            failure=verdict.fault.failure if verdict.fault else None,
            iter=self._number,
            started_at=self._started_at,
            ended_at=now(),
            outcome=verdict.outcome,
            score=verdict.score,
            best_so_far=verdict.score if verdict.commit else self._ledger.state.best_score,
            agent_exit=code if code is not None and code >= 0 else None,
            agent_killed_by_budget=bool(self._agent and code is None and not verdict.fault),
            diff_lines=count_diff_lines(self._logs),
            notes=printable(verdict.notes + (f"\nThe agent {cut}." if cut and cut not in verdict.notes else "")),
            commit=verdict.commit,
            samples=[] if verdict.score is None or is_placeholder(verdict.score) else [verdict.score],
        )
        if self._candidate and self._config.iteration.keep_worktrees and not self._candidate.leaks:
            self._workspace.checkout.export(self._candidate.tree, self._logs / "wt")
        last_message = self._agent.summary if self._agent and not verdict.fault else ""
        record.summary = summarize(self._config, self._workspace, self._logs, record, last_message, self._ledger.warn)
        if record.summary:
            (self._logs / "summary.md").write_text(record.summary + "\n", encoding="utf-8")
        record.ended_at = now()
        return record
