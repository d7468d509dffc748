"""One iteration: an agent's try, its judgement and its record."""

from dataclasses import replace

from runs.attempt.back_off import was_paid
from runs.attempt.events import Step
from runs.attempt.workspace import Workspace
from runs.experiment.judging.judge import Judge
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records import errands, markers
from runs.experiment.records.state import Outcome, Record
from runs.experiment.records.stops import RepeatedFailure
from runs.experiment.records.writer import RunWriter
from runs.experiment.running.keeping import commit_of, keep, landing_of
from runs.experiment.running.prompt import Assignment
from runs.experiment.running.summary import summarize
from runs.experiment.running.work import Work
from runs.experiment.settings.limits import cannot_spend_on
from runs.files.atomic import write_atomic
from runs.files.documents import now
from runs.files.text import count_lines, join_truncated, printable
from runs.git.left_out import describe_left_out
from runs.git.merge import carry, stray_links


class Iteration:
    """An iteration from the end of the agent's work on. It is the writer's iteration in hand during each call."""

    def __init__(self, task: Assignment, work: Work, workspace: Workspace, writer: RunWriter, judge: Judge) -> None:
        self.task = task
        self.work = work
        self._workspace = workspace
        self._writer = writer
        self._judge = judge
        self._context = task.context
        self._git = workspace.checkout.git
        self._candidate = work.candidate
        self._judged = ""  # the commit that was measured
        self._summary: str | None = None

    def judge(self) -> Verdict:
        """Say whether the candidate wins. Nothing is kept yet."""
        if self.work.verdict:
            return self.work.verdict
        assert self._candidate
        self._writer.step(Step.SCORE)
        self._judged = self._candidate.commit(self._git.without_fsync(), f"Candidate {self.task.number}")
        verdict = self._judge.judge(self._judged, self._candidate.parent, self.task.logs)
        self._writer.step(Step.DECIDE)
        return verdict

    def carry(self, won: Verdict, tip: str) -> Verdict:
        """Judge a winner again, on top of what its round has landed."""
        rival = f"iteration {self._writer.state.best_iter}"
        carried, conflicts = carry(self._git, self._judged, tip)
        if conflicts or not carried.paths:
            why = f"conflicts in {join_truncated(conflicts)} with {rival}" if conflicts else f"adds nothing to {rival}"
            return replace(won, outcome=Outcome.DISCARDED, notes=f"won alone, but {why}, which was kept first")
        if denial := self._context.boundaries.check_change(self._git, carried):  # git follows a lane's renames
            return Verdict(Outcome.DENIED, f"on top of {rival}: {denial.reason}")
        if fault := stray_links(self._git, carried):
            return Verdict(Outcome.DENIED, f"on top of {rival}: {fault}")
        self._candidate = carried
        verdict = self.judge()
        preface = f"on top of {rival}" if verdict.wins else f"won alone, but not on top of {rival}"
        return replace(verdict, notes=f"{preface}: {verdict.notes}")

    def finish(self, verdict: Verdict) -> Verdict:
        """Keep a winner that passes the holdout, and write the iteration's record."""
        step = self._writer.step
        if verdict.wins:
            assert self._candidate
            verdict = self._judge.hold_out(verdict, self._judged, self._candidate.parent, self.task.logs)
        if verdict.wins:
            step(Step.MERGE)
            verdict = self._merge(verdict)
        else:
            step(Step.DISCARD)
        step(Step.CLEANUP)
        record = self._wrap_up(verdict)
        step(Step.RECORD)
        self._writer.record(record)
        if verdict.awaits_landing:
            errands.ask(self._context.folder, errands.ErrandKind.RETEST, record.iter)
        return self._for_the_stop_rules(verdict, record)

    def _for_the_stop_rules(self, verdict: Verdict, record: Record) -> Verdict:
        """The verdict, with how the agent ended. A run that the provider refused has failed, unless it found a gain."""
        work = self.work
        own_fault = None if self.task.terms else work.fault  # a route's is for its tier to make up for
        stop = verdict.stop or cannot_spend_on(self._context.config, record, own_fault)
        if work.refusal and not (verdict.wins or verdict.failure_kind or record.is_promising):
            verdict = replace(verdict, failure_kind=RepeatedFailure.AGENT, notes=record.notes)
        return replace(verdict, stop=stop, fault=work.fault, was_paid=was_paid(work.spend))

    def _merge(self, verdict: Verdict) -> Verdict:
        assert self._candidate
        context = self._context
        logs = self.task.logs
        tip = self._candidate.parent
        record = self._record(verdict)
        if context.config.summarize.enabled and context.config.summarize.command:  # a crash in it mustn't cost the win
            record.summary = self.work.opening_words
            landing = landing_of(verdict, [commit_of(context, self._candidate, record, record, self._writer.warn)])
            markers.leave(logs, landing.model_copy(update={"waits_on": tip}))
        summary = self._summarize(record)
        record.summary = self.work.opening_words if summary == self.work.last_message else summary
        commit = commit_of(context, self._candidate, record, record, self._writer.warn)
        return keep(context, self._judge, verdict, logs, judged=self._judged, tip=tip, commits=[commit])

    def _wrap_up(self, verdict: Verdict) -> Record:
        candidate = self.work.candidate
        if candidate and self._context.config.iteration.keep_worktrees and not candidate.leaks:
            self._workspace.checkout.export(candidate.tree, self.task.logs / "wt")
        record = self._record(verdict)
        record.summary = self._summarize(record)
        if record.summary:
            write_atomic(self.task.logs / "summary.md", record.summary + "\n", durable=False)
        record.ended_at = now()
        return record

    def _summarize(self, record: Record) -> str:
        """The summarizer runs once: for a winner before its commit is made, and for any other at the end."""
        if self._summary is None:
            config = self._context.config
            said = self.work.last_message
            self._summary = summarize(config, self._workspace, self.task.logs, record, said, self._writer.warn)
        return self._summary

    def _record(self, verdict: Verdict) -> Record:
        work = self.work
        logs = self.task.logs
        cut = f"\nThe agent {work.stop_reason}." if work.stop_reason and work.stop_reason not in verdict.notes else ""
        left_out = describe_left_out(work.candidate.left_out) if work.candidate else ""
        notes = "\n".join(filter(None, (verdict.notes + cut, self._workspace.secrets.redact(left_out))))
        change = work.candidate if work.candidate and work.candidate.paths else None
        return Record(
            **dict(work.spend),
            failure=work.fault.failure if work.fault and not verdict.wins else None,
            iter=self.task.number,
            round=self.task.round,
            started_at=self.task.started_at,
            ended_at=now(),
            outcome=verdict.outcome,
            score=verdict.score,
            unit=self._writer.state.unit,
            best_so_far=verdict.score if verdict.commit else self._writer.state.best_score,
            agent_exit=work.agent_exit,
            agent_killed_by_budget=work.was_cut,
            diff_lines=count_lines(logs / "changes.diff"),
            notes=printable(notes),
            commit=verdict.commit,
            samples=verdict.samples,
            evidence=verdict.evidence,
            parent_iter=self.task.parent.iter if self.task.parent else None,
            base=change.parent if change else None,
            tree=change.tree if change and not change.leaks else None,
            route=self.task.terms.route if self.task.terms else "",
            tier=self.task.terms.tier if self.task.terms else "",
        )
