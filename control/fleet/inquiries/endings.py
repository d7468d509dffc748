"""Ending an inquiry's row. It ends once, whoever comes first: its runner, a person, or the loss of its worker."""

from django.db import transaction
from django.utils import timezone

from control.models import Inquiry, Mission
from runs.agents.usage import Spend
from runs.inquiry.records import InquiryState


@transaction.atomic
def end(inquiry: Inquiry, state: InquiryState, note: str, **columns: object) -> bool:
    """End it, and say whether it was still open."""
    row = Inquiry.objects.open().filter(pk=inquiry.pk)
    if not row.update(state=state, note=note, ended_at=timezone.now(), **columns):
        return False
    Mission.objects.filter(pk=inquiry.mission_id or 0).touch()
    return True


@transaction.atomic
def end_if_queued(inquiry: Inquiry, state: InquiryState, note: str) -> bool:
    """The same, unless a worker has it by now."""
    return Inquiry.objects.queued().filter(pk=inquiry.pk).select_for_update().exists() and end(inquiry, state, note)


@transaction.atomic
def charge(inquiry: Inquiry, spend: Spend) -> None:
    """Record what it has cost. A live mission's captain then sees whether that was the last of its budget."""
    Inquiry.objects.filter(pk=inquiry.pk).update(**Inquiry.columns(spend))
    if mission := inquiry.mission:
        Mission.objects.filter(pk=mission.pk).touch(wake_at=timezone.now() if mission.is_live else None)
