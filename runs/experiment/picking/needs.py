"""Why a picked set can't be had on the target, and which other changes would mend that."""

from collections.abc import Sequence

from runs.errors import ConflictError
from runs.experiment.picking.ablation_file import pick_command
from runs.experiment.picking.checks import SetChecks
from runs.experiment.picking.subsets import Subsets
from runs.experiment.records.folder import Folder
from runs.experiment.results.credit_text import attempts_words
from runs.files.text import join_truncated
from runs.scoring.ablation import ChangeSet, fewest_needed


def conflict_error(folder: Folder, subsets: Subsets, target: str, numbers: Sequence[int]) -> ConflictError:
    """For a set of which a change conflicts: with the target, or since it edits the lines of one that is left out."""
    wanted = set(numbers)
    sentences = []
    for number in numbers:
        paths = subsets.put_on(target, wanted).conflicts.get(number)
        if not paths:
            continue
        needs = _whose_lines(subsets, target, wanted, number)
        if not needs:
            return ConflictError(
                f"Attempt {number} conflicts with the target ({target[:10]}) in {join_truncated(paths)}. "
                f"Leave it out, or rebase {folder.branch} on the target and pick again."
            )
        sentences.append(
            f"Attempt {number} needs {attempts_words(sorted(needs))}: "
            f"it builds on lines in {join_truncated(paths)}, and conflicts without them."
        )
        wanted |= needs
    return ConflictError(f"{' '.join(sentences)} Try `{pick_command(folder, subsets.in_order(wanted))}`.")


def _whose_lines(subsets: Subsets, target: str, wanted: set[int], number: int) -> ChangeSet | None:
    everything = list(subsets.commits)
    earlier = [each for each in everything[: everything.index(number)] if each not in wanted]
    return fewest_needed(earlier, lambda more: number not in subsets.put_on(target, wanted | more).conflicts)


def failure_error(
    folder: Folder, subsets: Subsets, checks: SetChecks, target: str, numbers: Sequence[int], tip: str
) -> ConflictError:
    """For a set whose commit `tip` fails its checks. This runs them on other sets, to find the cause."""

    def works(chosen: ChangeSet) -> bool:
        return not checks.fault(subsets.to_check(subsets.put_on(target, chosen).tree, target))

    fault = checks.fault(tip)
    assert fault
    wanted = frozenset(numbers)
    fails = f"the {fault.by} fails"
    if checks.fault(target):
        cause = f"On the target itself ({target[:10]}), {fails} too. Mend that first."
    elif works(wanted):
        cause = f"With the others' commits on the picked branch, {fails}. Mend or revert those."
    else:
        first = next(number for count, number in enumerate(numbers, 1) if not works(frozenset(numbers[:count])))
        spare = [number for number in subsets.commits if number not in wanted]
        if needs := fewest_needed(spare, lambda more: works(wanted | more)):
            command = pick_command(folder, subsets.in_order(wanted | needs))
            cause = f"Attempt {first} needs {attempts_words(sorted(needs))}: otherwise {fails}. Try `{command}`."
        else:
            cause = f"With attempt {first} on today's target, {fails}. Leave it out."
    return ConflictError(f"{cause} Nothing is picked.\nThe output is in {checks.logs / tip[:10]}: {fault}")
