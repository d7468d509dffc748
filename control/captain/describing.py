"""What is said of a card's change: its workers' description, and the message of the commit that lands it."""

import textwrap

from control.captain.decision import PendingDecision
from control.captain.snapshot import Card
from control.models.progress import LaneState, Progress
from runs.card.records.packet import Report
from runs.card.records.results import WorkerResult
from runs.experiment.records.commit_marks import MENDS_TRAILER
from runs.git.messages import as_subject, compose, split_summary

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
    card = decision.card
    assert card
    result = decision.progress.result or WorkerResult(result="phase_complete")
    describe = _from_the_forge if card.source or card.source_url else _from_a_brief
    subject, paragraphs = describe(card, result)
    return compose(subject, "\n\n".join(paragraphs), evidence(decision), trailers(decision))


def trailers(decision: PendingDecision) -> dict[str, object]:
    """Those by which a commit is known to be the card's."""
    found: dict[str, object] = {"Pawl-Mission": decision.snapshot.mission, "Pawl-Card": decision.spec.key}
    if decision.snapshot.is_mending:
        found[MENDS_TRAILER] = decision.snapshot.branch
    return found


def task_words(brief: str, title: str = "") -> str:
    """The opening of a brief as a paragraph, unless it says no more than the title."""
    opening = textwrap.shorten(brief.partition("\n\n")[0], _BRIEF_CHARS, placeholder=" ...")
    return "" if opening in ("", title) else f"The task: {opening}"


def _from_a_brief(card: Card, result: WorkerResult) -> tuple[str, list[str]]:
    """The subject and the paragraphs of a card that a person or a planner wrote."""
    spec = card.spec
    paragraphs = ["" if as_subject(spec.title) == spec.title else spec.title, result.body or result.summary]
    if not card.merges:  # a merge's subject says all of its task
        paragraphs.append(task_words(spec.brief, spec.title))
    return spec.title or spec.key, paragraphs


def _from_the_forge(card: Card, result: WorkerResult) -> tuple[str, list[str]]:
    """The same for an issue, a comment or a failed check. Its brief is a prompt, so the link stands in its place."""
    subject = result.title
    body = result.body or result.summary
    if card.source and not subject:  # its title quotes the request, and doesn't say what changed
        subject, rest = split_summary(result.summary or result.body)
        body = result.body if result.body and result.summary else rest
    is_a_comment = bool(card.source) and not card.source.startswith("check:")
    subject = subject or ("Address a comment on the pull request" if is_a_comment else card.spec.title)
    return subject, [body, f"In answer to {card.source_url}" if card.source_url else ""]


def evidence(decision: PendingDecision) -> dict[str, str]:
    """What has been recorded of the card's change, by label."""
    progress = decision.progress
    gate = decision.snapshot.definition.gate
    facts = {"Gate": f"{gate} (passed)" if gate else "none"}
    if reviews := reviews_of(progress):
        facts["Review"] = "; ".join(reviews)
    if tests := progress.latest_tests:
        facts["Tests"] = f"{tests.sentence} ({tests.files})" if tests.files else tests.sentence
        facts["Warning"] = progress.tests_warning
    if measurement := progress.latest_measurement:
        facts["Score"] = measurement.objective.words if measurement.objective else ""
        facts["Guards"] = "; ".join(guard.words.removeprefix("the guard ") for guard in measurement.guards)
    return facts


def reviews_of(progress: Progress) -> list[str]:
    """Who has read the change as it stands, in the order that they did."""
    reviews = [progress.screening_claim] if progress.screening_claim else []
    if progress.passes:
        reviews.append("passed by an auditor" if progress.passes == 1 else f"passed by {progress.passes} auditors")
    if progress.accepted and progress.accepted == progress.commit:
        reviews.append("accepted by a person in the auditor's place")
    if progress.approved and progress.approved == progress.commit:
        reviews.append("approved by a person")
    return reviews


def _joined(earlier: str, later: str) -> str:
    return earlier if later in earlier else f"{earlier}\n\n{later}".strip()
