"""What a stronger agent is given before a person is asked. Each function says whether one takes it over."""

from control.captain.decision import RETRIES_WHEN_UNCLEAR, PendingDecision
from control.captain.tiers import Shortfall
from control.models.progress import LaneState
from control.models.questions import QuestionKind
from runs.card.records.packet import End, Report

_SPARED_CRASHES = 3  # before a person is asked
_UNCLEAR = f"it gave {RETRIES_WHEN_UNCLEAR + 1} answers in a row that couldn't be used"
_GIVING_UP: dict[End | None, str] = {
    End.BLOCKED: "it said that it was blocked",
    End.NOTHING_TO_DO: "it found nothing to do",
}


def is_spared(decision: PendingDecision, lane: LaneState) -> bool:
    """Whether the lane's crash costs the card no attempt: a machine or a cap must not bring a move nearer."""
    return lane.blameless and bool(decision.tiers.next_up(decision.role_of(lane)))


def count_spared(decision: PendingDecision, lane: LaneState) -> None:
    """Count a crash that the card is not charged for. If that keeps happening, a person is asked."""
    history = decision.progress.tiers
    history.spared += 1
    decision.say(f"The agent is not to blame for that, so {decision.name} stays on its tier, at no charge.")
    if history.spared >= _SPARED_CRASHES:
        text = f"{history.spared} attempts on {decision.name} were cut off. The last time, {lane.finding}"
        decision.ask_person(QuestionKind.STOPPED, text)
        history.spared = 0


def takes_over(decision: PendingDecision, lane: LaneState) -> bool:
    """For a worker that is blocked, has nothing to do, or has given too many answers that couldn't be used."""
    is_unclear = lane.end is End.UNCLEAR and lane.unclear > RETRIES_WHEN_UNCLEAR
    why = _UNCLEAR if is_unclear else _GIVING_UP.get(lane.end)
    if not why or lane.blameless:
        return False
    shortfall = Shortfall(decision.role_of(lane), lane.doubt or lane.finding, lane.tier, words=lane.summary)
    has_moved = _move_up(decision, shortfall, why)
    if has_moved:
        lane.unclear = 0
    return has_moved


def after_unclear_reading(decision: PendingDecision, notes: str) -> bool:
    """For an auditor or a planner whose answers couldn't be used. Its attempt is the last that the decision took."""
    ended = decision.consumed[-1]
    if ended.report and ended.report.blameless:
        return False
    return _move_up(decision, Shortfall(ended.role, notes, ended.tier), _UNCLEAR)


def after_impossible(decision: PendingDecision, report: Report) -> bool:
    """For the workers of a card that has been sent back as impossible."""
    shortfalls = [Shortfall(decision.role_of(lane), report.summary) for lane in decision.progress.lanes]
    of_each_role = {shortfall.role: shortfall for shortfall in shortfalls}.values()
    moved = [_move_up(decision, each, "the auditor found the card impossible") for each in of_each_role]
    return any(moved)


def for_a_second_opinion(decision: PendingDecision, report: Report) -> bool:
    """For an auditor that finds the card impossible, when no stronger worker is left to try it."""
    if report.end is not End.IMPOSSIBLE or decision.tiers.has_a_stronger_worker(decision.spec):
        return False
    return _move_up(decision, Shortfall("auditor", report.summary), "it found the card impossible")


def _move_up(decision: PendingDecision, shortfall: Shortfall, why: str) -> bool:
    if decision.tiers.has_left(shortfall):
        return True
    move = decision.tiers.move_at_once(shortfall, why)
    if move:
        decision.say_of_move(move)
    return move is not None
