"""The receipt as plain text, for a terminal or a pull request."""

from runs.durations import format_duration
from runs.experiment.results.headline import Headline
from runs.experiment.results.kept import Kept, ProvenSet
from runs.experiment.results.measurement_file import Measurement
from runs.experiment.results.paired import rounded
from runs.experiment.results.receipt import Receipt
from runs.files.text import table
from runs.scoring.scores import format_score, with_unit

_SUMMARY_CHARS = 200


def measured(found: Measurement) -> dict[str, str]:
    if found.problem:
        return {"result": found.verdict}
    return {
        "result": found.verdict,
        "baseline": f"{format_score(found.baseline_score, found.unit)} at {found.base_commit[:10]}",
        "best": f"{format_score(found.best_score, found.unit)} at {found.best_commit[:10]}",
        "gain": found.gain_words,
        "measured": f"{found.measured_at.astimezone():%Y-%m-%d %H:%M %Z}, in {len(found.best_samples)} pairs of runs",
    }


def result_rows(receipt: Receipt) -> dict[str, str]:
    """The verdict, its figures, and all that a reader should know with them."""
    rows = {"result": receipt.verdict}
    if receipt.measurement and receipt.measurement.gain:
        rows = measured(receipt.measurement) | rows
    elif not receipt.has_change:
        rows["baseline"] = format_score(receipt.baseline_score, receipt.unit)
    elif receipt.headline.words:
        rows["gain"] = f"{receipt.headline.words}, by the runs that chose the winners"
    rows["warning"] = "\n".join(receipt.warnings)
    rows["note"] = "\n".join(receipt.notes)
    return rows


def as_text(receipt: Receipt) -> str:
    better = "lower" if receipt.direction == "min" else "higher"
    rows = {"experiment": f"{receipt.experiment}, on {receipt.branch} ({better} is better)", **result_rows(receipt)}
    rows["kept"] = "\n".join(line for proven in receipt.sets for line in _set_lines(proven))
    rows["scorer"] = receipt.scorer or "not recorded"
    rows["score"] = receipt.scored_by
    rows["hash"] = receipt.scorer_hash
    if receipt.scorer_changed:
        rows["hash"] += " (the scorer has changed since the run began)"
    rows["holdout"] = receipt.holdout_words
    rows["attempts"] = receipt.attempts_words
    if not receipt.picked_from:
        rows["cost"] = receipt.spent.words
        rows["time"] = format_duration(receipt.seconds)
    rows["to check"] = "\n".join(receipt.how_to_check) if receipt.has_change else ""
    return table(rows)


def title(name: str, headline: Headline) -> str:
    """For a pull request. It names two scores only if they differ by the gain."""
    if not headline.on_branch:
        return f"{name}: none of Pawl's changes is on the branch"
    words = headline.words or f"{headline.on_branch} change{'s' if headline.on_branch != 1 else ''}, no gain claimed"
    if headline.scores_tell_the_gain:
        digits = 10 if headline.is_exact else 4
        before, after = (rounded(score or 0, digits) for score in (headline.baseline_score, headline.best_score))
        words = f"score from {before} to {with_unit(after, headline.unit)}, {words}"
    if headline.is_before_a_mend:
        words += " before a mend"
    if headline.implausible:
        words += " (implausible: look at the change)"
    elif headline.words and not headline.holds:
        words += " (the gain doesn't hold)"
    return f"{name}: {words}"


def _set_lines(proven: ProvenSet) -> list[str]:
    proof = proven.proof
    if not proven.members:
        lines = [f"{_name(proof)}: {proof.gain_words or 'no gain on record'}", *_about(proof, "  ")]
    else:
        origin = (
            f"picked from {proof.picked_from}, measured" if proof.picked_from else f"combination {proof.iter}, proven"
        )
        lines = [f"{origin} as a set: {proof.gain_words}"]
        if proven.caveat:
            lines.append(f"  {proven.caveat}")
        for member in proven.members:
            lines += [f"  {_name(member)}", *_about(member, "    ")]
    return [*lines, *(f"  {label.lower()}: {words}" for label, words in proof.check_words.items())]


def _name(kept: Kept) -> str:
    return f"iteration {kept.iter}, {(kept.commit or 'commit unknown')[:14]}"


def _about(kept: Kept, indent: str) -> list[str]:
    summary = " ".join(kept.summary.split())
    if len(summary) > _SUMMARY_CHARS:
        summary = summary[:_SUMMARY_CHARS] + "..."
    return [indent + line for line in (summary and f"tried: {summary}", kept.origin_words) if line]
