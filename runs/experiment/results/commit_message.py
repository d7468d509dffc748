"""The message of a kept change's commit. Decisions only: no clock, file or process."""

from collections.abc import Sequence

from runs.experiment.records import commit_marks
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Evidence, Record
from runs.experiment.results.credit_text import attempts_words
from runs.experiment.results.paired import paired_gain
from runs.git.messages import compose, subject_and_body
from runs.scoring.scores import format_score


def kept_message(folder: Folder, own: Record, proof: Record, paths: Sequence[str]) -> str:
    """What the attempt `own` changed and why, above the evidence of `proof`: its own record, or a combination's.

    The caller redacts secrets, which a check's command may hold.
    """
    subject, body = subject_and_body(own.summary, paths)
    if not folder.is_native and proof.score is not None:
        subject = commit_marks.subject(folder, own.iter, proof.score)
        body = own.summary
    if own.parent_iter:
        body += f"\n\nBuilt on attempt {own.parent_iter}."
    if len(proof.includes) > 1:
        body += f"\n\nThe evidence is of {attempts_words(proof.includes)} together."
    return compose(subject, body, _evidence(proof), commit_marks.trailers(folder, own.iter, proof.score))


def _evidence(proof: Record) -> dict[str, str]:
    evidence = proof.evidence or Evidence()
    facts = {"Score": "" if proof.score is None else format_score(proof.score, proof.unit)}
    checks = evidence.checks
    if checks is None:
        return facts
    if gain := paired_gain(proof.score, proof.samples, evidence, checks.direction, None):
        facts["Score"] = gain.scores_words(proof.unit)
        facts["Gain"] = gain.words(proof.unit)
        if gain.gain.high > gain.gain.low:
            facts["Gain"] += f", a 95% interval from {len(proof.samples)} pairs of runs"
        if evidence.implausible:
            facts["Gain"] += ", which is implausible"
    facts["Scorer"] = f"{checks.scorer} ({'lower' if checks.direction == 'min' else 'higher'} is better)"
    passed = "passed only on a rerun" if evidence.flaky else "passed"
    facts["Gate"] = f"{checks.gate} ({passed})" if checks.gate else "none"
    facts["Holdout"] = evidence.holdout or ""
    facts["Guards"] = "; ".join(guard.words.removeprefix("the guard ") for guard in evidence.guards)
    return facts
