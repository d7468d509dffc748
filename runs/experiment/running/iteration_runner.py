"""Sending agents to work, one or a round of several, and seeing their candidates through."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from runs.attempt.events import Step
from runs.attempt.workspace import Workspace
from runs.experiment.judging.judge import Judge
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records import markers, updates
from runs.experiment.records.rounds import Round, RoundLane
from runs.experiment.records.routes import RouteTerms
from runs.experiment.records.writer import RunWriter
from runs.experiment.running.catching_up import catch_up
from runs.experiment.running.combination import Combiner
from runs.experiment.running.drawing import DrawnRoute
from runs.experiment.running.iteration import Iteration
from runs.experiment.running.prompt import Assignment
from runs.experiment.running.search import Parent, Search
from runs.experiment.running.work import do_work
from runs.experiment.settings.limits import width
from runs.experiment.settings.preflight import RunContext
from runs.files.documents import now
from runs.git.history import branch_stamp
from runs.git.slots import Claim, Slot
from runs.process.shell import Shell


class IterationRunner:
    """With one slot it runs an iteration at a time; with several, a round of them."""

    def __init__(
        self, context: RunContext, writer: RunWriter, judge: Judge, shell: Shell, slots: Sequence[Slot]
    ) -> None:
        self._context = context
        self._writer = writer
        self._judge = judge
        self._shell = shell
        self._slots = slots
        self._terms: RouteTerms | None = None
        self._workspaces = self._workspaces_for(context)
        self._rounds = context.folder.highest_round()
        self._branch_stamp: object = None
        self._begin_search()

    def catch_up(self) -> None:
        """Do the updates that wait, and take in what people have committed to the branch. Between attempts only."""
        folder = self._context.folder
        stamp = branch_stamp(folder.root, folder.branch)
        if stamp == self._branch_stamp and not updates.asked(folder):
            return
        self._branch_stamp = stamp
        known = replace(self._context, tip=self._search.tip)
        current = catch_up(known, self._writer, self._judge, only_if_moved=True)
        if current.tip != known.tip:
            self._context = current
            self._begin_search()

    def _begin_search(self) -> None:
        self._search = Search(self._context, self._writer)
        self.combiner = Combiner(self._context, self._writer, self._judge, self._search, self._workspaces[0].secrets)

    def run_next(self, drawn: DrawnRoute | None = None) -> list[Verdict]:
        """Run the next iteration or round, and return its verdicts in the order in which they were recorded."""
        if drawn:
            self._terms = drawn.terms
            self._workspaces = self._workspaces_for(self._agents_context)
        if len(self._slots) == 1:
            return [self._run_one()]
        return self._run_round(drawn.attempts if drawn else width(self._writer.state, self._context.config))

    @property
    def _agents_context(self) -> RunContext:
        """The run's context, with the agent of the route that it has drawn."""
        if self._terms is None:
            return self._context
        return replace(self._context, config=self._context.config.model_copy(update={"agent": self._terms.agent}))

    def _workspaces_for(self, context: RunContext) -> list[Workspace]:
        config = context.config.workspace_config(context.folder)
        return [Workspace(context.repository, slot, self._shell, config, self._writer.warn) for slot in self._slots]

    def _run_one(self) -> Verdict:
        writer = self._writer
        workspace = self._workspaces[0]
        started_at = now()
        (parent,) = self._search.parents(1)
        task = self._assign(writer.allocate(), started_at, parent)
        work = do_work(task, workspace, writer.step, writer.warn)
        self._judge.note_agents_time((now() - started_at).total_seconds())
        iteration = Iteration(task, work, workspace, writer, self._judge)
        return self._finish(iteration, iteration.judge())

    def _run_round(self, count: int) -> list[Verdict]:
        writer = self._writer
        round_ = self._open_round(count)
        verdicts: list[Verdict] = []

        def finish(iteration: Iteration, verdict: Verdict) -> None:
            verdicts.append(self._finish(iteration, verdict))
            round_.take(writer.recent[-1])
            round_.save(self._context.folder)

        # Nothing is measured until every agent has ended: a busy machine would blur the scores.
        winners: list[tuple[Iteration, Verdict]] = []
        for iteration in sorted(self._work_in_lanes(round_), key=_failures_first):
            writer.take_up(iteration.task.number)
            verdict = iteration.judge()
            if verdict.wins:
                winners.append((iteration, verdict))
                writer.lane_step(iteration.task.number, Step.IDLE)
            else:
                finish(iteration, verdict)
        for iteration, verdict in sorted(winners, key=lambda winner: self._rank(winner[1])):
            writer.take_up(iteration.task.number)
            tip = self._search.tip
            finish(iteration, verdict if tip == round_.base_commit else iteration.carry(verdict, tip))
        writer.end_round(round_.summary)
        return verdicts

    def _open_round(self, count: int) -> Round:
        self._rounds += 1
        numbers = self._writer.reserve(count)
        lanes = [RoundLane(lane=lane, iter=number) for lane, number in enumerate(numbers, 1)]
        round_ = Round(round=self._rounds, base_commit=self._search.tip, started_at=now(), lanes=lanes)
        round_.save(self._context.folder)
        return round_

    def _work_in_lanes(self, round_: Round) -> list[Iteration]:
        from runs.experiment.running.side_by_side import work_side_by_side  # a run without rounds is spared the import

        writer = self._writer
        count = len(round_.lanes)
        tasks = [
            replace(self._assign(lane.iter, round_.started_at, parent), round=round_.round, lane=lane.lane, lanes=count)
            for lane, parent in zip(round_.lanes, self._search.parents(count), strict=True)
        ]
        writer.open_lanes([task.number for task in tasks])
        works = work_side_by_side(tasks, self._slots[:count], writer, self._shell)
        self._judge.note_agents_time((now() - round_.started_at).total_seconds())
        iterations = []
        for task, work, slot, workspace in zip(tasks, works, self._slots, self._workspaces, strict=False):
            if claim := slot.claim:
                workspace.salvage(claim)
            workspace.reopen(Claim(tag=self._shell.tag, logs=task.logs, tip=task.tip))  # for the summarizer
            iterations.append(Iteration(task, work, workspace, writer, self._judge))
        return iterations

    def _assign(self, number: int, started_at: datetime, parent: Parent | None) -> Assignment:
        search = self._search
        recent = list(self._writer.recent)
        task = Assignment(
            self._agents_context,
            number,
            search.tip,
            recent,
            started_at,
            held=list(search.held.records.values()),
            undone=search.undone,
            digest=search.digest.text(without=[record.iter for record in recent]),
            terms=self._terms,
        )
        if self._terms:
            markers.leave(task.logs, markers.RouteFile(route=self._terms.route, tier=self._terms.tier))
        if parent is None:
            return task
        markers.leave(task.logs, markers.ParentFile(parent_iter=parent.record.iter))
        return replace(task, parent=parent.record, start=parent.commit)

    def _finish(self, iteration: Iteration, verdict: Verdict) -> Verdict:
        verdict = iteration.finish(verdict)
        self._search.take(self._writer.recent[-1])
        return verdict

    def _rank(self, verdict: Verdict) -> float:
        """The largest gain first. Each was measured against the same tip, so drift between them doesn't count."""
        if verdict.evidence and verdict.evidence.gain:
            return -verdict.evidence.gain.value
        score = verdict.score or 0
        return score if self._context.config.objective.direction == "min" else -score


def _failures_first(iteration: Iteration) -> int:
    """The order in which lanes are recorded, so that one that did its work ends a streak of failures or no-ops."""
    verdict = iteration.work.verdict
    if verdict is None:
        return 2
    return 0 if verdict.failure_kind or verdict.fault else 1
