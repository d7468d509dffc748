"""What follows when git no longer has a card's earlier work, as after retention and `git gc`."""

from control.captain import fan_in
from control.captain.decision import PendingDecision
from control.models.progress import Stage

_REASON = "The earlier work is no longer in the repository, so this attempt starts afresh."


def start_afresh(decision: PendingDecision, missing: list[str]) -> None:
    """Do again, at no charge, whatever rested on these commits. The work of other lanes is kept."""
    progress = decision.progress
    lanes = [lane for lane in progress.lanes if lane.commit in missing]
    if progress.commit in missing or progress.origin in missing:
        _forget_all_work(decision)
        lanes = progress.lanes
    elif progress.reported_commit in missing:
        lanes = progress.lanes
    if not lanes:  # another lane has reported the same loss
        decision.repeat("git lacks a commit that it needs")
        return
    for lane in lanes:
        lane.commit = progress.commit
        lane.finding = ""
        lane.doubt = ""
        progress.cut_short.pop(lane.id, None)
    fan_in.redo_lanes(decision, lanes, _REASON)
    who = decision.name_of_lane(lanes[0].id) if len(lanes) == 1 else decision.name
    decision.say(f"Git no longer has the earlier work on {who} (commit {missing[0][:10]}), so it starts afresh.")


def _forget_all_work(decision: PendingDecision) -> None:
    """Take the card back to its first phase. People's answers still stand."""
    progress = decision.progress
    progress.stage = Stage.WORK
    progress.phase = 0
    progress.subphases = 0
    progress.commit = None
    progress.origin = None
    progress.winner = None
    progress.result = None
    progress.summaries = []
    progress.finished_steps = []
    progress.failed_step = None
    progress.step_reworks = []
    progress.cut_short = {}
    progress.lanes = fan_in.fan_out(decision)
    decision.fenced += [attempt for attempt in decision.snapshot.attempts_of[decision.spec.key] if not attempt.report]
