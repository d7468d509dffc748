"""Taking a card through its steps, and going on without those that are left when one fails for good.

Each step is worked and gated on top of the one before. Then their work is one change, which is checked, audited,
reworked and landed like any card's.
"""

from typing import TYPE_CHECKING

from control.captain.snapshot import OpenQuestion
from control.models.progress import LaneState, LaneStatus, Progress, Stage
from control.models.step_outline import step_in_hand
from control.models.step_progress import FailedStep, FinishedStep, ReworkOfSteps
from runs.card.settings.card_steps import leaves

if TYPE_CHECKING:  # a decision calls on these rules
    from control.captain.decision import PendingDecision


def finish_step(decision: "PendingDecision", lane: LaneState) -> None:
    """Record the step in hand, whose work is the card's by now, and go on to the next or to the whole change."""
    progress = decision.progress
    assert decision.step
    has_work = progress.commit != progress.origin
    progress.finished_steps.append(
        FinishedStep(
            key=decision.step.key,
            commit=progress.commit if has_work else None,
            attempt=lane.attempt,
            summary=lane.summary,
            description=_description_of(lane),
        )
    )
    decision.say(f"That makes {len(progress.finished_steps)} of {len(leaves(decision.spec.steps))} steps done.")
    begin_next(progress)
    if step_in_hand(decision.spec, progress) is None:
        _check_the_whole(decision)


def note_rework(decision: "PendingDecision", lane: LaneState) -> None:
    """Record work on the whole change of the card's steps, which is about to become the card's."""
    progress = decision.progress
    if progress.finished_steps and not decision.step and lane.commit != progress.commit:
        rework = ReworkOfSteps(attempt=lane.attempt, summary=lane.summary, description=_description_of(lane))
        progress.step_reworks.append(rework)


def can_give_up(decision: "PendingDecision") -> bool:
    """Whether a step is in hand, and those before it have left something to land."""
    return decision.step is not None and decision.progress.commit is not None


def give_up(decision: "PendingDecision", finding: str) -> None:
    """Leave out the step in hand and all after it. The steps before it go on toward landing."""
    progress = decision.progress
    assert decision.step
    lane = _lane_of(progress)
    lane.unclear = 0  # nobody is to be asked about it now
    saved = lane.commit if lane.commit != progress.commit else None
    decision.say(f"The step “{decision.step.key}” has failed for good, so only the steps before it go on.")
    progress.failed_step = FailedStep(key=decision.step.key, finding=finding, commit=saved, attempt=lane.attempt)
    decision.reworked = False
    begin_next(progress)
    _check_the_whole(decision)


def give_up_as_answered(decision: "PendingDecision", question: OpenQuestion) -> None:
    """Give up the step in hand, since a person has answered "fail"."""
    decision.fenced += decision.snapshot.attempts_of.get(question.card, [])
    word = f"{question.by} gave it up. {question.answer}".strip()
    give_up(decision, "\n".join(filter(None, (_lane_of(decision.progress).finding, word))))


def begin_next(progress: Progress) -> None:
    """Forget the step that was in hand. What comes next starts from the card's work, with all its attempts."""
    progress.forgive()
    progress.attempt = 1
    progress.stage = Stage.WORK
    progress.lanes = []
    progress.cut_short = {}
    progress.origin = progress.commit
    progress.summaries = [f"{step.key}: {step.summary}" for step in progress.finished_steps if step.summary]


def note_landing(decision: "PendingDecision") -> None:
    """Record the commit that each step has landed as."""
    reports = (attempt.report for attempt in decision.consumed if attempt.report)
    landed = next((report.step_commits for report in reports if report.commit == decision.landed), {})
    for step in decision.progress.finished_steps:
        step.landed = landed.get(step.key, "")
        step.commit = step.commit if step.landed else None


def _description_of(lane: LaneState) -> str:
    return (lane.result.body or lane.result.summary) if lane.result else ""


def _lane_of(progress: Progress) -> LaneState:
    """The one lane of the step in hand. It has none until it is first ordered."""
    return progress.lanes[0] if progress.lanes else LaneState()


def _check_the_whole(decision: "PendingDecision") -> None:
    """Have the change gated on the tip, measured and its tests tried, so that no one step is blamed for those."""
    progress = decision.progress
    definition = decision.snapshot.definition
    if progress.commit and (definition.gate or definition.guards or decision.spec.objective):
        progress.stage = Stage.COMBINE
        progress.lanes = [LaneState(state=LaneStatus.COMPLETED, commit=progress.commit)]
    else:
        decision.toward_landing()
