"""Proving earlier attempts as a set, on fresh runs. A retest is a combination of one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from runs.attempt.events import Step
from runs.experiment.judging.judge import Judge
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records import errands, markers
from runs.experiment.records.errands import ErrandKind
from runs.experiment.records.state import Outcome, Record
from runs.experiment.records.writer import RunWriter
from runs.experiment.running.earlier_changes import EarlierChanges, UnusableError, open_earlier_changes
from runs.experiment.running.keeping import commit_of, keep
from runs.experiment.running.search import Search
from runs.experiment.settings.limits import holdout_spent
from runs.experiment.settings.preflight import RunContext
from runs.files.documents import now
from runs.files.text import count_lines, printable
from runs.git.merge import between
from runs.process.secrets import Secrets
from runs.scoring.proof import Rules

_RETEST_TIMES = 4  # a retest may take so many times the pairs and the time of a comparison


@dataclass
class _Stack:
    """Changes made one on top of another."""

    top: str  # the commit that has them all
    records: list[Record] = field(default_factory=list)
    trees: list[str] = field(default_factory=list)

    @property
    def numbers(self) -> list[int]:
        return [record.iter for record in self.records]

    def add(self, earlier: EarlierChanges, record: Record) -> None:
        """Raises UnusableError."""
        change = earlier.on_top_of(record, self.top)
        self.top = change.commit(earlier.git, f"Candidate {record.iter}")
        self.records.append(record)
        self.trees.append(change.tree)


class Combiner:
    """Each combination is an iteration with a record of its own, and no agent."""

    def __init__(self, context: RunContext, writer: RunWriter, judge: Judge, search: Search, secrets: Secrets) -> None:
        self._context = context
        self._writer = writer
        self._judge = judge
        self._search = search
        self._pool = search.held.pool
        self._secrets = secrets

    def retest(self) -> Verdict | None:
        """Do the first retest that a person has asked for. None if there is none."""
        asked = self._search.asked_for(ErrandKind.RETEST)
        if not asked:
            return None
        record = asked[0]
        if holdout_spent(self._writer.state, self._context.config):
            errands.done(self._context.folder, ErrandKind.RETEST, record.iter)
            self._writer.warn(f"Attempt {record.iter} is not retested: nothing can be kept. Raise holdout.max_queries.")
            return self.retest()
        stack = _Stack(self._search.tip)
        with open_earlier_changes(self._context) as earlier:
            try:
                stack.add(earlier, record)
            except UnusableError as error:
                verdict = self._iteration([record.iter], partial(Verdict, Outcome.DISCARDED, f"it {error}"))
            else:
                verdict = self._iteration([record.iter], partial(self._prove, earlier, stack, _RETEST_TIMES))
        if verdict.outcome is not Outcome.KILLED:
            errands.done(self._context.folder, ErrandKind.RETEST, record.iter)
        return verdict

    def combine(self, *, is_last: bool = False) -> Verdict | None:
        """Try a set of the held attempts, if it is worth the runs or this is the last chance. Else return None."""

        def is_due(numbers: Sequence[int], *, blocks_others: bool = False) -> bool:
            if is_last:
                return bool(numbers)
            return self._pool.is_due(numbers, self._judge.noise, self._judge.rules, blocks_others=blocks_others)

        numbers = self._pool.next_set()
        if holdout_spent(self._writer.state, self._context.config) or not is_due(numbers):
            return None
        stack = _Stack(self._search.tip)
        with open_earlier_changes(self._context) as earlier:
            for number in numbers:
                with suppress(UnusableError):  # it clashes with another, and stays held in case that one isn't kept
                    stack.add(earlier, self._search.held.records[number])
            if not is_due(stack.numbers, blocks_others=stack.numbers != numbers):
                return None
            return self._iteration(stack.numbers, partial(self._prove, earlier, stack, 1))

    def _iteration(self, includes: list[int], decide: Callable[[], Verdict]) -> Verdict:
        """Open an iteration, let `decide` judge and keep, and write the record."""
        writer = self._writer
        started_at = now()
        base = self._search.tip
        number = writer.allocate()
        logs = self._context.folder.iteration(number)
        markers.leave(logs, markers.CombinationFile(includes=includes))
        verdict = decide()
        writer.step(Step.RECORD)
        record = Record(
            iter=number,
            includes=includes,
            started_at=started_at,
            ended_at=now(),
            outcome=verdict.outcome,
            score=verdict.score,
            best_so_far=verdict.score if verdict.commit else writer.state.best_score,
            diff_lines=count_lines(logs / "changes.diff"),
            notes=printable(f"{_title(includes)}: {verdict.notes}"),
            base=base,
            commit=verdict.commit,
            commits=verdict.commits,
            samples=verdict.samples,
            evidence=verdict.evidence,
        )
        writer.record(record)
        self._search.take(record)
        return verdict

    def _prove(self, earlier: EarlierChanges, stack: _Stack, times: int) -> Verdict:
        """Gate and measure the whole stack, and keep it if its gain is proven."""
        writer = self._writer
        tip = self._search.tip
        assert writer.state.iter_in_progress
        logs = self._context.folder.iteration(writer.state.iter_in_progress)
        writer.note(f"Measuring {_title(stack.numbers)}.")
        whole = between(earlier.git, tip, stack.trees[-1])
        whole.save_redacted_diff(earlier.git, logs / "changes.diff", self._secrets)
        writer.step(Step.SCORE)
        verdict = self._judge.prove(stack.top, tip, logs, partial(self._rules, len(stack.records), times))
        writer.step(Step.DECIDE)
        if verdict.is_blameless:  # so that its attempts stay held
            verdict = replace(verdict, outcome=Outcome.KILLED)
        if verdict.wins:
            verdict = self._judge.hold_out(verdict, stack.top, tip, logs)
        if not verdict.wins:
            writer.step(Step.DISCARD)
            return verdict
        writer.step(Step.MERGE)
        commits = self._commits(earlier, stack, verdict)
        return keep(self._context, self._judge, verdict, logs, judged=stack.top, tip=tip, commits=commits)

    def _rules(self, size: int, times: int, usual: Rules) -> Rules:
        rules = self._pool.rules_for(size, usual)
        return replace(
            rules,
            max_samples=times * rules.max_samples,
            seconds=times * rules.seconds,
            always_fit=times * rules.always_fit,
        )

    def _commits(self, earlier: EarlierChanges, stack: _Stack, verdict: Verdict) -> list[str]:
        """One for each change. Only the last was gated and measured as it stands, so each has the set's score."""
        state = self._writer.state
        figures = {"score": verdict.score, "samples": verdict.samples, "evidence": verdict.evidence, "unit": state.unit}
        commits = [self._search.tip]
        for record, tree in zip(stack.records, stack.trees, strict=True):
            proof = record.model_copy(update={**figures, "includes": stack.numbers})
            change = between(earlier.git, commits[-1], tree)
            commits.append(commit_of(self._context, change, record, proof, self._writer.warn))
        return commits[1:]


def _title(numbers: Sequence[int]) -> str:
    if len(numbers) == 1:
        return f"attempt {numbers[0]} again"
    return f"attempts {', '.join(map(str, numbers[:-1]))} and {numbers[-1]} together"
