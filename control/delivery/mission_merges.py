"""Bringing commits of others into a mission's branch: the target's, or a reviewer's."""

from control.captain import applying, merge_cards
from control.fleet import branches
from control.models import BranchMove, Mission
from control.models.cards import ABANDONED, SETTLED
from runs.errors import ConflictError
from runs.git.divergence import holds
from runs.git.rewrites import Rewrite


def bring_in(mission: Mission, commit: str, name: str) -> bool:
    """Have the branch take in a commit that has been fetched. Returns whether the branch holds it now.

    `name` is the commit's branch, such as "origin/pawl/mission-3". Where the mission has nothing that the commit lacks,
    that is a fast-forward. Otherwise it is a card, and only ever one for a commit, even if that has been given up.
    """
    mission.refresh_from_db()
    if not lacks(mission, commit, name) or _fast_forward(mission, commit):
        return True
    branches.pin(mission, commit)
    with applying.locked(mission.pk) as locked:
        if not merge_cards.standing_for(locked, commit):
            merge_cards.add(locked, commit, name)
    applying.run(mission.pk)
    mission.refresh_from_db()
    return False


def replay(mission: Mission, rewrite: Rewrite, name: str) -> bool:
    """Have a card put the new work on top of `name`, and gate it. Returns False, since that takes its time.

    Raises ConflictError if a card has tried just that, in vain.
    """
    commits = f"{rewrite.since}..{rewrite.tip}"
    branches.pin(mission, rewrite.onto)
    with applying.locked(mission.pk) as locked:
        replays = locked.cards.exclude(replays="")
        if card := replays.filter(merges=rewrite.onto, replays=commits, state__in=ABANDONED).last():
            raise ConflictError(card.load_progress().finding or f"the card {card.key} is {card.state}.")
        if not replays.exclude(state__in=SETTLED).exists():
            merge_cards.add_replay(locked, rewrite.onto, name, commits)
    applying.run(mission.pk)
    mission.refresh_from_db()
    return False


def lacks(mission: Mission, commit: str, name: str) -> bool:
    """Whether there is anything to bring in. Raises ConflictError for a commit that can't be merged at all."""
    shared = branches.repository_of(mission).git("merge-base", branches.tip(mission), commit, may_be_absent=True)
    if not shared:
        raise ConflictError(f"{name} and {mission.branch} have no history in common, so they can't be merged.")
    return shared != commit


def take_up_merge_by_hand(mission: Mission) -> None:
    """Notice what a person has committed to the branch. Otherwise only the next landing would."""
    mission.refresh_from_db()
    found = branches.tip(mission)
    if found != mission.tip and holds(branches.repository_of(mission), found, mission.tip):
        _fast_forward(mission, found)


def _fast_forward(mission: Mission, commit: str) -> bool:
    """Move the branch to the commit, as a person might, unless that would drop work or cross a landing."""
    repository = branches.repository_of(mission)
    found = repository.tip(mission.branch)
    return holds(repository, commit, found or mission.tip) and move_to(mission, commit, found)


def move_to(mission: Mission, commit: str, found: str | None) -> bool:
    """Move the branch from where it was `found`, unless a card is landing. Returns whether it has moved."""
    repository = branches.repository_of(mission)
    is_landing = BranchMove.objects.filter(mission=mission.pk).exists
    if is_landing():
        return False
    branches.pin(mission, commit)
    repository.move(mission.branch, commit, expected=found)
    with applying.locked(mission.pk) as locked:
        if locked.tip == mission.tip and not is_landing():  # or else that landing finds the branch moved
            locked.note_moved_branch(commit)
    mission.refresh_from_db()
    return True
