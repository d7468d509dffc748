"""What holds a mission's decisions back: its repository has gone, or its branch must be moved or looked at first."""

from datetime import datetime, timedelta

from control.captain.decision import PendingDecision
from control.captain.status import DerivedStatus
from control.models import BranchMove, Mission
from control.models.missions import MissionStatus
from control.models.progress import PlanState
from runs.card.records.packet import Kind

LOOK_AGAIN = timedelta(seconds=3)  # for a repository that has gone
_SLOW = timedelta(seconds=5)  # a move that takes less isn't mentioned


def hold(mission: Mission, decision: PendingDecision | None, now: datetime) -> DerivedStatus | None:
    """The status of a live mission that must wait before `decision`, or None. The caller has locked its row.

    A decision on a merge needs git, so it is not taken here: this asks for a move, and `branch_moves` takes it then.
    """
    if mission.project.is_missing:
        return DerivedStatus(MissionStatus.WAITING, mission.project.missing_words, wake_at=now + LOOK_AGAIN)
    move = BranchMove.objects.filter(mission=mission).first()
    merge = _merge_taken_by(decision) if decision else None
    if decision and merge and not move:
        commit = decision.landed or ""
        move = BranchMove.objects.create(mission=mission, attempt_id=merge, commit=commit, asked_at=now, due_at=now)
    if move and (merge or move.attempt_id is None):
        return _status_during(move, mission, now)
    return None


def _merge_taken_by(decision: PendingDecision) -> int | None:
    if decision.reclaimed:
        return None
    return next((attempt.id for attempt in decision.consumed if attempt.kind is Kind.LAND), None)


def _status_during(move: BranchMove, mission: Mission, now: datetime) -> DerivedStatus:
    status = MissionStatus.PLANNING if mission.plan_state == PlanState.WANTED else MissionStatus.ACTIVE
    if not move.waits_for and now < move.asked_at + _SLOW:
        return DerivedStatus(status, wake_at=move.asked_at + _SLOW)
    slow = "its push to the remote" if mission.remote else "git in the repository"
    return DerivedStatus(status, f"the branch {mission.branch} waits for {move.waits_for or slow}")
