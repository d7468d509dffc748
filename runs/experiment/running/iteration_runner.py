"""Sending agents to work, one or a round of several, and seeing their candidates through."""

from collections.abc import Sequence
from dataclasses import replace

from runs.attempt.events import Step
from runs.attempt.workspace import Workspace
from runs.experiment.judging.judge import Judge
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records.rounds import Round, RoundLane
from runs.experiment.records.writer import RunWriter
from runs.experiment.running.iteration import Iteration
from runs.experiment.running.prompt import Assignment
from runs.experiment.running.work import do_work
from runs.experiment.settings.limits import width
from runs.experiment.settings.preflight import RunContext
from runs.files.documents import now
from runs.git.slots import Claim, Slot
from runs.process.shell import Shell


class IterationRunner:
    def __init__(
        self, plan: RunContext, ledger: RunWriter, referee: Judge, shell: Shell, slots: Sequence[Slot]
    ) -> None:
        self._plan, self._ledger, self._referee, self._shell, self._slots = plan, ledger, referee, shell, slots
        recipe = plan.config.recipe(plan.folder)
        self._workspaces = [Workspace(plan.repository, slot, shell, recipe, ledger.warn) for slot in slots]
        self._tip = plan.tip
        self._rounds = plan.folder.highest_round()

    def go(self) -> list[Verdict]:
        """In the order in which they were recorded."""
        return self._round() if len(self._slots) > 1 else [self._alone()]

    def _alone(self) -> Verdict:
        ledger, workspace, started_at = self._ledger, self._workspaces[0], now()
        task = Assignment(self._plan, ledger.allocate(), self._tip, list(ledger.recent), started_at)
        iteration = Iteration(
            task, do_work(task, workspace, ledger.step, ledger.warn), workspace, ledger, self._referee
        )
        verdict = iteration.finish(iteration.judge())
        self._tip = verdict.commit or self._tip
        return verdict

    def _round(self) -> list[Verdict]:
        ledger, start = self._ledger, self._tip
        self._rounds += 1
        numbers = ledger.reserve(width(ledger.state, self._plan.config))
        lanes = [RoundLane(lane=lane, iter=number) for lane, number in enumerate(numbers, 1)]
        round_ = Round(round=self._rounds, base_commit=start, started_at=now(), lanes=lanes)
        round_.save(self._plan.folder)
        verdicts: list[Verdict] = []

        def finish(iteration: Iteration, verdict: Verdict) -> None:
            verdicts.append(iteration.finish(verdict))
            self._tip = verdicts[-1].commit or self._tip
            round_.take(ledger.recent[-1])
            round_.save(self._plan.folder)

        # Nothing is measured until every agent has ended: a busy machine would blur the scores.
        winners: list[tuple[Iteration, Verdict]] = []
        for iteration in sorted(self._work(round_), key=_troubles_first):
            ledger.take_up(iteration.task.number)
            if (verdict := iteration.judge()).wins:
                winners.append((iteration, verdict))
                ledger.lane_step(iteration.task.number, Step.IDLE)
            else:
                finish(iteration, verdict)
        for iteration, verdict in sorted(winners, key=lambda winner: self._rank(winner[1])):
            ledger.take_up(iteration.task.number)
            finish(iteration, verdict if self._tip == start else iteration.carry(verdict, self._tip))
        ledger.end_round(round_.summary)
        return verdicts

    def _work(self, round_: Round) -> list[Iteration]:
        from runs.experiment.lanes import work_side_by_side

        ledger, count = self._ledger, len(round_.lanes)
        shared = Assignment(self._plan, 0, self._tip, list(ledger.recent), round_.started_at, round_.round, lanes=count)
        tasks = [replace(shared, number=lane.iter, lane=lane.lane) for lane in round_.lanes]
        ledger.open_lanes([task.number for task in tasks])
        works = work_side_by_side(tasks, self._slots[:count], ledger, self._shell)
        iterations = []
        for task, work, slot, workspace in zip(tasks, works, self._slots, self._workspaces, strict=False):
            if claim := slot.claim:
                workspace.salvage(claim)
            workspace.reopen(Claim(tag=self._shell.tag, logs=task.logs, tip=task.tip))  # for the summarizer
            iterations.append(Iteration(task, work, workspace, ledger, self._referee))
        return iterations

    def _rank(self, verdict: Verdict) -> float:
        """The largest gain first. Each was measured against the same tip, so drift between them doesn't count."""
        if verdict.evidence and verdict.evidence.gain:
            return -verdict.evidence.gain.value
        return (verdict.score or 0) * (1 if self._plan.config.objective.direction == "min" else -1)


def _troubles_first(iteration: Iteration) -> int:
    """So that one lane that did its work ends a streak of failures, or of no changes."""
    verdict = iteration.work.verdict
    return 2 if verdict is None else 0 if verdict.trouble or verdict.fault else 1
