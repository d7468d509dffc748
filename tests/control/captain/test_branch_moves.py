"""A mission's branch is moved outside any transaction, and its trouble holds up no other mission."""

from datetime import timedelta

import pytest
from django.utils import timezone

from control.captain import applying, branch_moves
from control.fleet.branches import RemoteHasOthersError
from control.models import BranchMove, Mission
from control.services import cards, missions
from runs.errors import ConflictError, PawlError
from runs.git.command import DeclinedPushError, GitError, RemoteError
from tests.support import transactions
from tests.support.lab import is_alive
from tests.support.missions import WRITE, until


def merged_but_not_moved(bridge):
    """A fleet's mission whose card has passed every check, with its remote. The engine has yet to move the branch."""
    lab = bridge.lab
    bridge.submit()
    lab.git("clone", "-q", "--bare", ".", "../remote.git")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bridge.engine._mover, "tick", lambda: None)
        bridge.until(BranchMove.objects.exists)
    lab.git("push", "-q", "../remote.git", "refs/pawl/*:refs/pawl/*")
    Mission.objects.update(remote=str(lab.base / "remote.git"))
    return lab.base / "remote.git"


def hang_pushes(remote):
    hook = remote / "hooks/pre-receive"
    out = remote.parent / "out"
    hook.write_text(f"#!/bin/sh\necho $$ > {out}/pushing\nuntil test -e {out}/let-go; do sleep .02; done\n")
    hook.chmod(0o755)


def tips(bridge):
    """Of the branch, in the repository and on the remote."""
    branch = bridge.mission.branch
    return {bridge.lab.git("rev-parse", branch), bridge.lab.git("--git-dir=../remote.git", "rev-parse", branch)}


@pytest.mark.slow
def test_a_push_that_hangs_holds_up_only_its_own_mission_which_says_so(bridge):
    hang_pushes(merged_but_not_moved(bridge))
    bridge.started("pushing")
    held = bridge.mission

    assert bridge.run() == "completed"

    bridge.mission = held
    bridge.until(lambda: "waits for its push to the remote" in held.status_message)
    assert bridge.card().state == "landing"
    (bridge.lab.out / "let-go").touch()
    assert bridge.settle() == "completed"
    assert tips(bridge) == {bridge.card().commit}


@pytest.mark.slow
@pytest.mark.parametrize("called_off", ["mission", "card"])
def test_a_cancel_ends_a_push_that_hangs_and_nothing_lands(bridge, called_off):
    hang_pushes(merged_but_not_moved(bridge))
    hook = int(bridge.started("pushing"))

    if called_off == "mission":
        missions.cancel(bridge.mission, by=bridge.owner)
    else:
        cards.cancel(bridge.card(), by=bridge.owner)

    assert not is_alive(hook)
    (bridge.lab.out / "let-go").touch()
    bridge.until(lambda: bridge.mission.has_ended and not BranchMove.objects.exists())
    assert bridge.states() == {"a": "cancelled"}
    assert tips(bridge) == {bridge.mission.base_commit}


@pytest.mark.slow
def test_a_push_that_got_through_before_the_cancel_is_recorded_as_landed(bridge):
    merged_but_not_moved(bridge)
    commit = BranchMove.objects.get().commit
    bridge.lab.git("push", "-q", "../remote.git", f"{commit}:refs/heads/{bridge.mission.branch}")

    missions.cancel(bridge.mission, by=bridge.owner)

    bridge.until(lambda: not BranchMove.objects.exists())
    assert bridge.mission.status == "cancelled"
    assert bridge.states() == {"a": "done"}
    assert tips(bridge) == {commit}


@pytest.mark.slow
def test_a_remote_that_is_away_is_waited_for_told_once_and_paused_for_in_the_end(bridge):
    remote = merged_but_not_moved(bridge)
    away = remote.rename(remote.with_name("away"))

    def has_failed_for(**time):
        BranchMove.objects.update(failing_since=timezone.now() - timedelta(**time), due_at=timezone.now())
        failures = BranchMove.objects.get().failures
        bridge.until(lambda: BranchMove.objects.get().failures != failures)

    bridge.until(lambda: "waits for the remote" in bridge.mission.status_message)
    assert bridge.mission.status == "active"
    assert bridge.notices() == []
    has_failed_for(minutes=2)
    has_failed_for(minutes=3)
    assert bridge.notices() == [("needs_you", "can't move its branch")]
    has_failed_for(hours=5)
    assert bridge.settle() == "paused"

    missions.resume(bridge.mission, by=bridge.owner)
    bridge.until(lambda: "waits for the remote" in bridge.mission.status_message)
    away.rename(remote)
    assert bridge.settle() == "completed"
    assert bridge.ends() == ["work complete", "land complete"]
    assert tips(bridge) == {bridge.card().commit}


@pytest.mark.slow
def test_two_servers_that_make_the_same_move_land_the_card_once(bridge):
    merged_but_not_moved(bridge)
    one, other = BranchMove.objects.get(), BranchMove.objects.get()

    found = [branch_moves.carry_out(move, is_wanted=True) for move in (one, other)]
    branch_moves.finish(one, found[0])
    branch_moves.finish(other, found[1])

    assert bridge.settle() == "completed"
    assert bridge.mission.decisions.filter(summary__contains="lands as").count() == 1
    assert bridge.mission.load_state().former_tips == []


@pytest.mark.slow
def test_a_card_waits_for_the_end_of_a_rebase_of_its_branch(bridge):
    lab = bridge.lab
    bridge.submit(f"{until('go')}; {WRITE}")
    lab.commit({"value.txt": "main's"})
    lab.git("switch", "-q", bridge.mission.branch)
    lab.commit({"value.txt": "mine"})
    with pytest.raises(AssertionError, match="could not apply"):
        lab.git("rebase", "main")
    (lab.out / "go").touch()

    assert bridge.settle() == "paused"
    assert "checked out here for a rebase" in bridge.mission.status_message

    lab.git("rebase", "--abort")
    lab.git("switch", "-q", "main")
    missions.resume(bridge.mission, by=bridge.owner)
    assert bridge.settle() == "completed"
    assert bridge.landed() == {"a.txt": "1", "value.txt": "mine"}


def test_a_mission_whose_branch_cant_be_made_is_refused(bridge):
    bridge.lab.git("branch", "pawl")
    with pytest.raises(PawlError, match="refs/heads/pawl"):
        bridge.submit()
    assert not Mission.objects.exists()


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        (ConflictError("it is checked out"), 0),
        (RemoteHasOthersError("pawl/mission-1", "a" * 40, "b" * 40), 0),
        (GitError("cannot lock ref"), 30),
        (DeclinedPushError("hook declined"), 60),
        (RemoteError("connection refused"), 4 * 3600),
        (OSError(28, "No space left on device"), 4 * 3600),
    ],
)
def test_how_long_a_move_is_tried_again(error, seconds):
    assert branch_moves.patience(error) == seconds


def test_the_suite_notices_a_process_that_starts_inside_one_of_pawls_transactions(bridge):
    bridge.submit()
    with applying.locked(bridge.mission.pk):
        bridge.lab.git("status")
    assert "subprocess.Popen inside a transaction" in transactions.offences[0]
    transactions.offences.clear()
