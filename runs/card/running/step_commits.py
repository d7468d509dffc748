"""Landing a card as one commit for each of its steps.

Only the whole change is merged, gated and audited. This divides it among the steps again, so the last commit holds
exactly the files that were checked.
"""

from collections.abc import Collection

from runs.card.records.step_orders import StepOrder
from runs.card.running.session import AttemptSession
from runs.git.changes import changes_between, tree_with
from runs.git.command import Git
from runs.git.merge import between, carry
from runs.git.messages import with_list
from runs.git.real_merges import Footing


def commit_each_step(session: AttemptSession, whole: str, footing: Footing) -> dict[str, str]:
    """The commits by their step's key, oldest first. A step that changes nothing has none.

    `whole` is the card's work on the tip. The first commit also takes in whatever that work has merged.
    """
    git = session.git
    steps = [step for step in session.packet.card_steps if step.commit]
    trees = _trees_on_the_tip(session, steps, whole, footing)
    amended = _share_out(git, steps, [footing.commit, *trees], whole)
    commits: dict[str, str] = {}
    parents = footing.sides
    before = footing.tip
    taken: set[str] = set()
    for step, tree in zip(steps, trees, strict=True):
        taken.update(amended[step.key])
        after = git("rev-parse", f"{whole}^{{tree}}") if step is steps[-1] else _with_files(git, tree, taken, whole)
        if between(git, before, after).paths or len(parents) > 1:
            message = step.amended_message if amended[step.key] and step.amended_message else step.message
            message = with_list(message, "Amended by a rework of the whole card", amended[step.key])
            message = with_list(message, "Conflicts", [] if commits else footing.conflicts)
            commits[step.key] = before = session.commit_to_land(after, parents, session.secrets.redact(message))
            parents = [before]
    return commits


def _trees_on_the_tip(session: AttemptSession, steps: list[StepOrder], whole: str, footing: Footing) -> list[str]:
    """The tip with the work up to each step. A file that conflicts there is as the later work has resolved it."""
    onto = footing.commit if footing.merged else session.onto_for(whole)
    trees = []
    later = whole
    for step in reversed(steps):
        assert step.commit
        merged, conflicts = carry(session.git, step.commit, onto)
        later = _with_files(session.git, merged.tree, {*conflicts, *footing.conflicts}, later)
        trees.append(later)
    return trees[::-1]


def _share_out(git: Git, steps: list[StepOrder], trees: list[str], whole: str) -> dict[str, list[str]]:
    """The files that were changed after the last step, by the step whose commit takes them.

    That is the last step to change the file, or else the last that may. `trees` begins with the one before any step.
    """
    amended = between(git, trees[-1], whole).paths
    owners = dict.fromkeys(amended, steps[-1].key)
    for step in steps:
        owners |= dict.fromkeys(step.allowed_among(amended), step.key)
    for step, before, after in zip(steps, trees, trees[1:], strict=False):
        owners |= dict.fromkeys(between(git, before, after).paths, step.key)
    return {step.key: [path for path in amended if owners[path] == step.key] for step in steps}


def _with_files(git: Git, tree: str, paths: Collection[str], source: str) -> str:
    """The tree, with these paths as `source` has them."""
    if not paths:
        return tree
    return tree_with(git, tree, (change for change in changes_between(git, tree, source) if change.path in paths))
