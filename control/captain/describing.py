"""What is said of a card's change: its workers' description, and the message of the commit that lands it."""

import textwrap

from control.captain.decision import PendingDecision
from control.models.progress import LaneState, Progress
from runs.card.records.packet import Report
from runs.card.records.results import WorkerResult
from runs.experiment.records.commit_marks import MENDS_TRAILER
from runs.git.messages import as_subject, compose

_BRIEF_CHARS = 500


def of_lane(progress: Progress, lane: LaneState, report: Report) -> WorkerResult | None:
    """The attempt's result, with words that describe all the lane's work.

    A question describes nothing. Nor does an answer that changes no file, unless nothing else has been said.
    """
    result = report.result
    if result is None:
        return lane.result
    is_described = any(each and (each.body or each.summary) for each in (lane.result, progress.result))
    is_work = result.result in ("phase_complete", "subphase_complete")
    silence = {} if is_work and not (report.adds_nothing and is_described) else {"title": "", "summary": "", "body": ""}
    return extended(lane.result, result.model_copy(update={**silence, "follow_ups": result.follow_ups[:1000]}))


def extended(earlier: WorkerResult | None, later: WorkerResult) -> WorkerResult:
    """The later result, with its description below the earlier one's."""
    if earlier is None:
        return later
    words = {"title": earlier.title or later.title, "summary": _joined(earlier.summary, later.summary)}
    if earlier.body or later.body:
        words["body"] = _joined(earlier.body or earlier.summary, later.body or later.summary)
    return later.model_copy(update=words)


def commit_message(decision: PendingDecision) -> str:
    """What changed and why, above the evidence. The commit lands only if the gate passes on it."""
    spec = decision.spec
    result = decision.progress.result
    paragraphs = [
        "" if as_subject(spec.title) == spec.title else spec.title,
        (result.body or result.summary) if result else "",
    ]
    brief = textwrap.shorten(spec.brief.partition("\n\n")[0], _BRIEF_CHARS, placeholder=" ...")
    is_a_merge = bool(decision.card and decision.card.merges)  # whose subject says all of its task
    if brief not in ("", spec.title) and not is_a_merge:
        paragraphs.append(f"The task: {brief}")
    trailers = {"Pawl-Mission": decision.snapshot.mission, "Pawl-Card": spec.key}
    if decision.snapshot.is_mending:
        trailers[MENDS_TRAILER] = decision.snapshot.branch
    return compose(spec.title or spec.key, "\n\n".join(paragraphs), _evidence(decision), trailers)


def _evidence(decision: PendingDecision) -> dict[str, str]:
    progress = decision.progress
    gate = decision.snapshot.definition.gate
    facts = {"Gate": f"{gate} (passed)" if gate else "none"}
    if progress.approved and progress.approved == progress.commit:  # which may have stood in for an auditor
        facts["Review"] = "approved by a person"
    elif progress.passes:
        facts["Review"] = "passed by an auditor" if progress.passes == 1 else f"passed by {progress.passes} auditors"
    if tests := progress.latest_tests:
        facts["Tests"] = f"{tests.sentence} ({tests.files})" if tests.files else tests.sentence
    if measurement := progress.latest_measurement:
        facts["Score"] = measurement.objective.words if measurement.objective else ""
        facts["Guards"] = "; ".join(guard.words.removeprefix("the guard ") for guard in measurement.guards)
    return facts


def _joined(earlier: str, later: str) -> str:
    return earlier if later in earlier else f"{earlier}\n\n{later}".strip()
