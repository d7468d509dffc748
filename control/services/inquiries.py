"""Asking the agent of a card or an attempt about its change."""

from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from control.fleet.inquiries import endings, funding, subjects
from control.models import Attempt, Inquiry, Mission, TaskCard, User
from control.services import audit, permissions
from runs.errors import ConfigError, ConflictError, PawlError, explain
from runs.files.text import printable, visible
from runs.inquiry.records import InquiryState
from runs.process.secrets import Secrets

MOST_CHARACTERS = 10_000
_MOST_OPEN = 5  # on one attempt
_AUDITED_CHARACTERS = 200


class AskProspect(NamedTuple):
    """How a question would fare now."""

    why_not: str = ""  # empty unless it would be refused
    budget_left: str = ""  # of the run, in words. Empty if that has none


def ask(about: TaskCard | Attempt, text: str, *, by: User) -> Inquiry:
    """Queue a question. If the same words wait for an answer already, as after a double click, that one is returned."""
    permissions.require_operator(by)
    text = visible(text).strip()
    if not text:
        raise ConfigError("The question is empty. Write what you want to know.", "text")
    if len(text) > MOST_CHARACTERS:
        raise ConfigError(f"A question has at most {MOST_CHARACTERS:,} characters. Shorten it.", "text")
    subject = _subject_of(about)
    funding.require_funds(subject, timezone.now())
    return _queue(subject.attempt, Secrets(subject.agent.settings.environment()).redact(text), by)


def prospect(about: TaskCard | Attempt) -> AskProspect:
    try:
        return AskProspect(budget_left=funding.require_funds(_subject_of(about), timezone.now()).words)
    except (PawlError, OSError) as error:
        return AskProspect(why_not=printable(explain(error)))


@transaction.atomic
def stop(inquiry: Inquiry, *, by: User) -> None:
    """End a question that waits, or have its runner stop. What the agent has said and spent stays."""
    permissions.require_operator(by)
    row = Inquiry.objects.open().filter(pk=inquiry.pk)
    reason = f"{by} stopped it."
    if not (endings.end_if_queued(inquiry, InquiryState.STOPPED, reason) or row.update(stop_reason=reason)):
        raise ConflictError("That question has ended already.")
    audit.record(by, "inquiry.stopped", inquiry)


def _subject_of(about: TaskCard | Attempt) -> subjects.InquirySubject:
    return subjects.subject_of(subjects.attempt_to_ask(about) if isinstance(about, TaskCard) else about)


@transaction.atomic
def _queue(attempt: Attempt, text: str, by: User) -> Inquiry:
    Mission.objects.filter(pk=attempt.mission_id or 0).touch()  # its row first, as the captain takes it
    Attempt.objects.select_for_update(no_key=True).only("pk").get(pk=attempt.pk)  # two clicks take turns
    unanswered = Inquiry.objects.open().filter(attempt=attempt, stop_reason="")
    if twin := unanswered.filter(text=text).first():
        return twin
    if unanswered.count() >= _MOST_OPEN:
        raise ConflictError(f"{_MOST_OPEN} questions wait for this agent already. Wait for an answer, or stop one.")
    inquiry = Inquiry.objects.create(
        attempt=attempt,
        experiment_id=attempt.experiment_id,
        mission_id=attempt.mission_id,
        card_id=attempt.card_id,
        route=attempt.route,
        text=text,
        asked_by=str(by),
        asked_at=timezone.now(),
    )
    audit.record(by, "inquiry.asked", inquiry, text[:_AUDITED_CHARACTERS])
    return inquiry
