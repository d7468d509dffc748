from datetime import datetime

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged, SpendOut
from control.models import Attempt, Inquiry, TaskCard
from control.services import inquiries
from runs.inquiry.records import InquiryState

router = Router(tags=["inquiries"])


class InquiryIn(Schema):
    text: str = Field(description="The question.")


class InquiryOut(SpendOut):
    id: int
    attempt_id: int = Field(description="The attempt whose agent is asked.")
    card_id: int | None
    text: str
    asked_by: str
    asked_at: datetime
    state: InquiryState
    answer: str = Field(description="It grows while the state is `running`.")
    note: str = Field(description="What it waits for or is doing, or why it has no whole answer.")
    start: str = Field(description="Whether the agent resumed its conversation, if it had one.")
    route: str
    ended_at: datetime | None


@router.post("cards/{int:pk}/ask", response={201: InquiryOut})
def ask_about_card(request: ApiRequest, pk: int, body: InquiryIn) -> Inquiry:
    """Ask the agent of the card's latest work. The answer comes later: get the inquiry until it has `ended_at`."""
    return inquiries.ask(get_object_or_404(TaskCard, pk=pk), body.text, by=request.user)


@router.post("attempts/{int:pk}/ask", response={201: InquiryOut})
def ask_about_attempt(request: ApiRequest, pk: int, body: InquiryIn) -> Inquiry:
    """Ask the attempt's agent. The answer comes later: get the inquiry until it has `ended_at`."""
    return inquiries.ask(get_object_or_404(Attempt, pk=pk), body.text, by=request.user)


@router.get("cards/{int:pk}/inquiries", response=list[InquiryOut])
@paginate(Paged)
def list_card_inquiries(request: ApiRequest, pk: int) -> QuerySet[Inquiry]:
    """The questions on all of its attempts, oldest first."""
    return get_object_or_404(TaskCard, pk=pk).inquiries.all()


@router.get("attempts/{int:pk}/inquiries", response=list[InquiryOut])
@paginate(Paged)
def list_attempt_inquiries(request: ApiRequest, pk: int) -> QuerySet[Inquiry]:
    return get_object_or_404(Attempt, pk=pk).inquiries.all()


@router.get("inquiries/{int:pk}", response=InquiryOut)
def get_inquiry(request: ApiRequest, pk: int) -> Inquiry:
    return get_object_or_404(Inquiry, pk=pk)


@router.post("inquiries/{int:pk}/stop", response=InquiryOut)
def stop_inquiry(request: ApiRequest, pk: int) -> Inquiry:
    inquiries.stop(get_object_or_404(Inquiry, pk=pk), by=request.user)
    return Inquiry.objects.get(pk=pk)
