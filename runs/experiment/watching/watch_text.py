"""A watch, put into words for people."""

from runs.experiment.results.credit_text import attempts_words
from runs.experiment.watching.watch_file import Culprit, Watch, WatchVerdict
from runs.files.text import join_truncated, table

_VERDICTS = {
    WatchVerdict.HOLDS: "The gain holds on {target}.",
    WatchVerdict.LOST: "The gain is gone: {target} has lost half of it or more.",
    WatchVerdict.NOT_MERGED: "The work is not on {target} yet, so {target} lacks the gain.",
    WatchVerdict.NO_GAIN: "The work is on {target}, but it gained nothing there.",
    WatchVerdict.UNKNOWN: "The gain can't be checked.",
}


def verdict_words(watch: Watch) -> str:
    return _VERDICTS[watch.verdict].format(target=watch.target)


def as_text(watch: Watch) -> str:
    return table({"verdict": verdict_words(watch), **facts(watch)})


def facts(watch: Watch) -> dict[str, str]:
    """What the verdict rests on, by label."""
    rows = {"problem": watch.problem or ""}
    if culprit := watch.culprit:
        rows["lost by"] = f"{culprit.commit} {culprit.subject}"
        rows["author"] = culprit.author
        rows["evidence"] = blame_words(watch, culprit)
    if watch.commit:
        rows["target"] = f"{watch.target} at {watch.commit[:12]}"
    if arrival := watch.arrival:
        rows["merged"] = f"{attempts_words(sorted(arrival.attempts))}, by {arrival.commit[:12]}"
    if watch.gain:
        rows["as merged"] = f"{watch.gain_words} than without the work"
        rows["today"] = f"{watch.left_words} than without the work"
        rows["measured"] = f"in {watch.runs} runs of the scorer, taken in turn"
    rows["note"] = " ".join(_notes(watch))
    return {label: text for label, text in rows.items() if text}


def blame_words(watch: Watch, culprit: Culprit) -> str:
    """How sure the culprit is. It holds none of the commit's own text."""
    before = "the last commit before it that can be scored" if culprit.untested else "its parent"
    sentences = [f"It is {watch.step_words} than {before}."]
    if not culprit.is_confirmed:
        sentences.append("That could be noise: the loss seems to be spread over many commits, around this one.")
    elif not culprit.is_alone:
        sentences.append("That is only a part of the loss, which is spread over several commits.")
    if culprit.untested:
        listed = join_truncated([commit[:12] for commit in culprit.untested])
        sentences.append(f"What lies between can't be scored, and may be to blame instead: {listed}.")
    if culprit.merged_by:
        sentences.append(f"It came with the merge {culprit.merged_by[:12]}.")
    return " ".join(sentences)


def _notes(watch: Watch) -> list[str]:
    notes = []
    if watch.undone:
        notes.append(f"Reverted or overwritten on {watch.target}: {attempts_words(watch.undone)}.")
    if watch.is_in_doubt:
        leaning = "back" if watch.is_lost else "lost"
        notes.append(f"It looks as if the gain may be {leaning}, but noise could explain that.")
    return notes
