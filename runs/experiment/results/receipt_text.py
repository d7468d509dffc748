"""The receipt as plain text, for a terminal or a pull request."""

from runs.durations import format_duration
from runs.experiment.results.measurement import Measurement
from runs.experiment.results.receipt import Receipt
from runs.files.text import table
from runs.scoring.scores import format_score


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


def as_text(receipt: Receipt) -> str:
    better = "lower" if receipt.direction == "min" else "higher"
    rows = {"experiment": f"{receipt.experiment}, on {receipt.branch} ({better} is better)"}
    if receipt.measurement:
        rows |= measured(receipt.measurement)
    elif not receipt.has_change:
        rows |= {"result": "No change was kept.", "baseline": format_score(receipt.baseline_score, receipt.unit)}
    rows["kept"] = "\n".join(
        f"iteration {kept.iter}, {(kept.commit or 'commit unknown')[:14]}: score {format_score(kept.score, kept.unit)}"
        + (f", {kept.gain_words}" if kept.gain_words else "")
        for kept in receipt.kept
    )
    rows["scorer"] = receipt.scorer
    rows["score"] = receipt.scored_by
    rows["hash"] = receipt.scorer_hash
    if receipt.scorer_changed:
        rows["hash"] += " (changed since the run)"
    rows["gate"] = receipt.gate
    rows["warning"] = "\n".join(receipt.warnings)
    rows["holdout"] = receipt.holdout_words
    rows["attempts"] = receipt.attempts_words
    rows["cost"] = receipt.spent.words
    rows["time"] = format_duration(receipt.seconds)
    rows["to check"] = "\n".join(receipt.how_to_check) if receipt.has_change else ""
    return table(rows)
