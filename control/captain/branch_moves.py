"""Carrying out a `BranchMove`: git does its part outside any transaction, and one transaction records what it did.

The row outlives a crash, and git's part is safe to repeat, so any server may take it up, or two at once.
"""

from datetime import datetime, timedelta

from django.utils import timezone

from control.captain import applying, merge_cards, outcomes, writing
from control.captain.decision import Action, PendingDecision
from control.captain.loading import load
from control.captain.snapshot import MissionSnapshot
from control.fleet import branches
from control.fleet.branches import RemoteHasOthersError, RemoteRewrittenError
from control.models import BranchMove, Mission
from control.models.cards import CardState
from control.notifications import missions as notices
from runs.errors import ConflictError, PawlError, explain
from runs.files.text import printable
from runs.git.divergence import holds
from runs.outages import OutageError, cause_of_wait, is_disk_full, outage_limit
from runs.process.secrets import Secrets

_WAITS = [timedelta(seconds=seconds) for seconds in (1, 2, 4, 8, 15)]
_TELL_AFTER = 60  # seconds
_PATIENCE_WITH_GIT = 30  # seconds, for such as a ref that another git has locked


def is_wanted(move: BranchMove) -> bool:
    """Whether it should still be made. A person may have paused, cancelled or edited since it was asked for."""
    mission = move.mission
    if not mission.is_live or move.attempt_id is None:
        return mission.is_live
    decision = _decision_on(move, load(mission, timezone.now()))
    return decision is not None and (decision.landed or "") == move.commit


def stop_if_unwanted(mission_pk: int) -> None:
    """Keep a push that is under way from landing what a person has just called off."""
    move = BranchMove.objects.select_related("mission").filter(mission=mission_pk).first()
    if move and not is_wanted(move):
        branches.interrupt(move.mission)


def carry_out(move: BranchMove, *, is_wanted: bool) -> str:
    """Do git's part, and return the branch's tip. It touches no row.

    One that is no longer wanted is only completed, if an earlier try got as far as the branch or the remote.
    """
    mission = move.mission
    found = branches.tip(mission)
    is_ours = bool(move.commit) and found in (mission.tip, move.commit)
    if is_ours and (is_wanted or _has_begun(move, found)):
        commit = move.commit
    elif found == mission.tip or mission.has_ended:
        return mission.tip
    else:
        commit = found  # what a person has committed to the branch must reach the workers too
    try:
        branches.move(mission, commit)
    except RemoteHasOthersError as error:
        return _take_in(move, found, error)
    except RemoteRewrittenError:
        return _follow_the_rewrite(mission, found)
    return commit


def _follow_the_rewrite(mission: Mission, found: str) -> str:
    """Move the branch to the remote's commit, and return that. The card that was landing is then merged onto it."""
    rewrite = branches.rewrite_for(mission, found)
    if rewrite is None:
        raise ConflictError(
            f"{mission.branch} was rewritten on the remote, and the card that is landing merges a commit that was "
            "removed, so nothing is pushed. Cancel that card, then resume."
        )
    if rewrite.has_new_work:
        raise ConflictError(rewrite.refusal(mission.branch, "no card has landed that work."))
    repository = branches.repository_of(mission)
    repository.move(mission.branch, rewrite.onto, expected=repository.tip(mission.branch) and found)
    return rewrite.onto


def _take_in(move: BranchMove, found: str, error: RemoteHasOthersError) -> str:
    """Fast-forward to what a reviewer has pushed, and return the branch's tip. Raises if that needs a merge."""
    mission = move.mission
    repository = branches.repository_of(mission)
    if holds(repository, error.theirs, found):
        repository.move(mission.branch, error.theirs, expected=repository.tip(mission.branch) and found)
        return error.theirs
    branches.pin(mission, found)  # which the branch can't carry to the workers now
    raise RemoteHasOthersError(mission.branch, found, error.theirs)


def finish(move: BranchMove, tip: str) -> None:
    """Record the branch's tip, and take the decision that waited for it."""
    with applying.locked(move.mission_id) as mission:
        deleted, _ = BranchMove.objects.filter(pk=move.pk).delete()
        if not deleted:  # another server was first
            return
        has_moved = tip == move.commit != mission.tip
        if mission.remote and (tip != mission.tip or move.attempt_id is None):
            mission.note_remote_tip(tip, [mission.tip] if has_moved else [])
        if tip not in (mission.tip, move.commit):
            mission.note_moved_branch(tip)
        mission.tip = tip
        snapshot = load(mission, timezone.now())
        decision = _decision_on(move, snapshot)
        if has_moved and move.attempt and move.attempt.card and move.attempt.card.state == CardState.CANCELLED:
            applying.apply(mission, _landed_despite_cancel(snapshot, move.attempt.card.key, tip))
        elif decision and (decision.landed == tip == move.commit or (mission.is_live and not decision.landed)):
            mission.advances = max(mission.advances - 1, 0)
            applying.apply(mission, decision)


def note_failure(move: BranchMove, error: PawlError | OSError, now: datetime) -> None:
    """Back the move off, and say what it waits for. The mission pauses once waiting is of no use."""
    with applying.locked(move.mission_id) as mission:
        current = BranchMove.objects.filter(pk=move.pk).first()
        is_held_anyway = not mission.has_ended and (not mission.is_live or mission.project.is_missing)
        if current is None or is_held_anyway or mission.project.path != move.mission.project.path:
            return
        if isinstance(error, RemoteHasOthersError) and mission.is_live and _merge_first(current, mission, error, now):
            return
        current.failing_since = current.failing_since or now
        waited = (now - current.failing_since).total_seconds()
        if waited < patience(error):
            _back_off(current, mission, error, now)
        elif mission.has_ended:
            current.delete()
        else:
            applying.pause_for(mission, error)
            BranchMove.objects.filter(pk=move.pk).update(failures=0, failing_since=None, waits_for="", due_at=now)


def patience(error: PawlError | OSError) -> float:
    """For how many seconds a move that fails in this way is tried again."""
    if isinstance(error, ConflictError | RemoteHasOthersError):  # checked out, or a merge that has been given up
        return 0
    if isinstance(error, OutageError):
        return min(error.patience, outage_limit())
    return outage_limit() if is_disk_full(error) else _PATIENCE_WITH_GIT


def _merge_first(move: BranchMove, mission: Mission, error: RemoteHasOthersError, now: datetime) -> bool:
    """Drop the move for a card that merges the remote's branch. False if that card has been given up."""
    card = merge_cards.standing_for(mission, error.theirs)
    if card and card.is_settled:
        return False
    if card is None:
        name = "remote" if ":" in mission.project.remote else mission.project.remote  # a URL may hold a password
        merge_cards.add(mission, error.theirs, f"{name}/{mission.branch}")
    mission.note_remote_tip(error.theirs)
    if error.ours != mission.tip:
        mission.note_moved_branch(error.ours)
    writing.fence(mission.attempts.filter(pk=move.attempt_id or 0), "the remote's branch is merged first", now)
    move.delete()
    return True


def _back_off(move: BranchMove, mission: Mission, error: PawlError | OSError, now: datetime) -> None:
    is_an_outage = isinstance(error, OutageError) or is_disk_full(error)
    words = cause_of_wait(error) if is_an_outage else f"git in the repository ({explain(error)})"
    move.waits_for = printable(Secrets().redact(words))
    move.failures += 1
    move.due_at = now + _WAITS[min(move.failures, len(_WAITS)) - 1]
    move.save()
    if mission.is_live and move.failing_since and (now - move.failing_since).total_seconds() >= _TELL_AFTER:
        notices.announce_waiting_branch(mission, move)


def _has_begun(move: BranchMove, found: str) -> bool:
    mission = move.mission
    return move.commit != mission.tip and (found == move.commit or branches.is_pushed(mission, move.commit))


def _decision_on(move: BranchMove, snapshot: MissionSnapshot) -> PendingDecision | None:
    """What follows from the merge that the move is for, unless that has been dropped."""
    merge = next((attempt for attempt in snapshot.attempts if attempt.id == move.attempt_id), None)
    if merge is None:
        return None
    decision = PendingDecision.about(snapshot, merge.card, Action.TAKE_RESULT)
    outcomes.take_result(decision, merge)
    return decision


def _landed_despite_cancel(snapshot: MissionSnapshot, key: str, commit: str) -> PendingDecision:
    decision = PendingDecision.about(snapshot, key, Action.LAND)
    decision.consumed = snapshot.attempts_of.get(key, [])
    decision.landed = commit
    decision.finish(f"{decision.name} had landed as {commit[:10]} before the cancel could stop it.")
    return decision
