"""The card that brings a commit of others into a mission's branch.

It begins at its landing, so a clean merge with a green gate runs no agent. Any other goes to the worker.
A card that replays the branch's new work on top of that commit never does: it lands, or is cancelled.
"""

from control.captain.proposals import new_key
from control.models import Mission, TaskCard
from control.models.cards import CardState, Origin
from control.models.progress import Progress, Stage
from runs.card.settings.spec import CardSpec
from runs.errors import ConflictError

_BRIEF = """\
Bring {name} (commit {commit}) into {branch}, so that the work of both sides is kept and the gate passes.

{how}"""
_FOR_A_WORKER = (
    "Pawl has made the merge in the checkout. Resolve its conflicts, mend what it breaks, and change nothing else. "
    "The change that is reviewed is what that adds to git's own merge."
)
_FOR_AN_OUTSIDE_AGENT = "Merge that commit with git, resolve its conflicts, and report the merge."


def standing_for(mission: Mission, commit: str) -> TaskCard | None:
    """The card for this commit that hasn't landed: it is under way, or has been given up."""
    return mission.cards.filter(merges=commit, replays="").exclude(state=CardState.DONE).last()


def add(mission: Mission, commit: str, name: str) -> TaskCard:
    """Add the card to a locked mission, which starts again if it has ended. `name` is the commit's branch."""
    if mission.was_cancelled:
        raise ConflictError(f"{mission} was cancelled, so Pawl won't merge {name} into it. Merge it yourself.")
    has_a_worker = "worker" in mission.definition.roles
    how = _FOR_A_WORKER if has_a_worker else _FOR_AN_OUTSIDE_AGENT
    title = f"Merge {name} into {mission.branch}"[:300]
    spec = CardSpec(
        key=new_key(f"merge {name}", set(mission.cards.values_list("key", flat=True))),
        title=title,
        brief=_BRIEF.format(name=name, commit=commit, branch=mission.branch, how=how),
        tests_first=False,
        executor="local" if has_a_worker else "external",
    )
    return _create(mission, spec, commit, name)


def add_replay(mission: Mission, commit: str, name: str, commits: str) -> TaskCard:
    """Like `add`, for a card that puts the `commits`, which are `SINCE..TIP`, on top of the commit."""
    if mission.was_cancelled:
        raise ConflictError(f"{mission} was cancelled.")
    spec = CardSpec(
        key=new_key(f"replay on {name}", set(mission.cards.values_list("key", flat=True))),
        title=f"Replay the new work on {name}"[:300],
        brief=f"Pawl makes the commits {commits} again on top of {commit}, and runs the gate. No agent runs.",
        tests_first=False,
        executor="local" if "worker" in mission.definition.roles else "external",
    )
    return _create(mission, spec, commit, name, commits)


def _create(mission: Mission, spec: CardSpec, commit: str, name: str, replays: str = "") -> TaskCard:
    mission.reopen_if_ended()
    return mission.cards.create(
        **TaskCard.columns(spec),
        **TaskCard.progress_columns(Progress(stage=Stage.LAND)),
        position=mission.last_position() + 1,
        origin=Origin.MERGE,
        merges=commit,
        merges_from=name,
        replays=replays,
    )
