"""What has become of the kept changes, put into words for people."""

from collections.abc import Sequence

from runs.experiment.results.credit import Credit, Fate
from runs.files.text import join_truncated

FATE_WORDS = {
    Fate.PARTLY: "Only partly on the branch",
    Fate.INSEPARABLE: "Can't be separated from later edits to the same lines, so not credited",
    Fate.REVERTED: "Reverted, so not credited",
    Fate.DROPPED: "No longer on the branch, so not credited",
}


def attempts_words(numbers: Sequence[int]) -> str:
    return f"attempt{'s' if len(numbers) > 1 else ''} {join_truncated(list(map(str, numbers)), 10)}"


def why_no_change(credit: Credit) -> str:
    if not credit.changes:
        return "No change was kept."
    if credit.on_target:
        return "No gain is claimed beyond what the target has already."
    if any(change.fate is Fate.INSEPARABLE for change in credit.changes):
        return "No gain is claimed: Pawl's changes can't be separated from the others on the branch."
    return "The gain is gone: none of Pawl's changes is on the branch now."


def credit_notes(credit: Credit, branch: str) -> list[str]:
    """How the branch differs from what the run left. Empty if it doesn't."""
    notes = []
    if credit.is_deleted:
        merged = " These are its figures as it was merged." if credit.has_change else ""
        notes.append(f"The branch {branch} has been deleted.{merged}")
    for fate, words in FATE_WORDS.items():
        if numbers := [change.iter for change in credit.changes if change.fate is fate]:
            notes.append(f"{words}: {attempts_words(numbers)}.")
    if credit.on_target:
        notes.append(f"The target has {attempts_words(credit.on_target)} already, which this gain leaves out.")
    if credit.has_others_work:
        notes.append("The branch holds work by others, which is in neither the gain nor the patch.")
    return notes


def before_mends_words(credit: Credit) -> str:
    commits = join_truncated([mend.id[:10] for mend in reversed(credit.mends)])
    return f"The recorded gain is from before the mend{'s' if len(credit.mends) > 1 else ''} {commits}."


def implausible_words(numbers: Sequence[int]) -> str:
    return (
        f"Implausible gain in {attempts_words(numbers)}: twenty times better or more in one step. "
        "Look at the change before you merge it: it may skip the work, fool the scorer, or cost what isn't measured."
    )
