"""Bringing the target into a mission's branch, at a person's word."""

from control.captain import applying, merge_cards
from control.delivery import mission_merges, standing
from control.fleet import branches
from control.models import Mission, TaskCard, User
from control.services import audit, cards, permissions


def update_mission(mission: Mission, *, by: User) -> TaskCard | None:
    """Merge the target as it is now. Returns the card that does so, or None if the branch holds all of it."""
    permissions.require_operator(by)
    name, commit = standing.fetch_target_of(mission)
    if not mission_merges.lacks(mission, commit, name):
        return None
    branches.pin(mission, commit)
    with applying.locked(mission.pk) as locked:
        card = merge_cards.standing_for(locked, commit)
        if card is None or locked.was_cancelled:
            card = merge_cards.add(locked, commit, name)
            audit.record(by, "mission.update_requested", locked, f"{name} at {commit[:10]}")
    if card.is_settled:
        cards.retry(card, by=by)
    applying.run(mission.pk)
    return card
