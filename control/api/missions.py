from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.pagination import paginate
from pydantic import ConfigDict

from control.api.common import ApiRequest, EventOut, Paged, SpendOut, StandingOut, given, project_named
from control.api.pull_requests import PullRequestOut
from control.delivery.asked_looks import look_briefly
from control.models import Decision, Event, Mission, Question
from control.models.missions import MissionStatus
from control.models.questions import QuestionKind
from control.models.totals import total_spend
from control.services import corrections, mission_updates, missions
from control.services.search import Id
from runs.agents.usage import Spend

router = Router(tags=["missions"])


class MissionIn(Schema):
    project_id: int
    definition: str = Field(description="The TOML text.")
    source: str = Field("definition", max_length=1000, description="What errors call that text, such as its file.")


class CorrectionIn(Schema):
    model_config = ConfigDict(extra="forbid")

    gate: str | None = Field(None, description="Empty for none. A key that is left out stays as it is.")
    gate_timeout: str | None = Field(None, description='Such as "15m".')
    setup: str | None = None
    setup_timeout: str | None = None
    teardown: str | None = None
    teardown_timeout: str | None = None


class MissionOut(StandingOut, PullRequestOut):
    id: int
    project_id: int
    title: str
    status: MissionStatus
    status_message: str
    next_step: str
    branch: str
    base_commit: str
    tip: str
    epoch: int
    warnings: list[str] = []
    created_by: str
    created_at: datetime
    ended_at: datetime | None


class MissionDetail(MissionOut):
    definition: str
    spent: SpendOut
    follow_ups_dropped: int
    deadline: datetime | None = Field(None, description="After it, no agent runs.")
    gate: str = Field("", alias="checks.gate")
    gate_timeout: str = Field("", alias="checks.gate_timeout")
    setup: str = Field("", alias="checks.setup")
    setup_timeout: str = Field("", alias="checks.setup_timeout")
    teardown: str = Field("", alias="checks.teardown")
    teardown_timeout: str = Field("", alias="checks.teardown_timeout")

    @staticmethod
    def resolve_definition(mission: Mission, context: dict[str, ApiRequest]) -> str:
        return missions.source_for(mission, context["request"].user)

    @staticmethod
    def resolve_spent(mission: Mission) -> Spend:
        return total_spend(mission=mission)

    @staticmethod
    def resolve_follow_ups_dropped(mission: Mission) -> int:
        return mission.load_state().follow_ups_dropped


class TextIn(Schema):
    text: str = ""


class AnswerIn(Schema):
    choice: str | None = None
    text: str | None = None


class QuestionOut(Schema):
    id: int
    mission_id: int
    card_id: int | None
    attempt_id: int | None
    kind: QuestionKind
    subject: str = Field(description="Of a `landing` question, the commit that it asks about.")
    text: str
    choices: list[str]
    asked_at: datetime
    choice: str
    answer: str
    answered_by: str


class DecisionOut(Schema):
    id: int
    mission_id: int
    number: int
    card_id: int | None
    fan_in_id: int | None
    made_at: datetime
    stop_reason: str
    decision_source: str = Field(alias="source")
    summary: str


class DecisionDetail(DecisionOut):
    record: dict[str, Any]


def _get(pk: int) -> Mission:
    return get_object_or_404(Mission.objects.select_related("project"), pk=pk)


@router.get("missions", response=list[MissionOut])
@paginate(Paged)
def list_missions(
    request: ApiRequest, project: Id | None = None, status: MissionStatus | None = None
) -> QuerySet[Mission]:
    return Mission.objects.filter(**given(project_id=project, status=status)).defer("source", "settings", "course")


@router.post("missions", response={201: MissionDetail})
def submit_mission(request: ApiRequest, body: MissionIn) -> Mission:
    """It starts at once."""
    return missions.submit(project_named(body.project_id), body.definition, by=request.user, source=body.source)


@router.get("missions/{int:pk}", response=MissionDetail)
def get_mission(request: ApiRequest, pk: int) -> Mission:
    mission = _get(pk)
    look_briefly(mission)
    return mission


@router.patch("missions/{int:pk}", response=MissionDetail)
def correct_mission(request: ApiRequest, pk: int, body: CorrectionIn) -> Mission:
    """Change the gate, setup or teardown for every attempt yet to start, and retry what they held up."""
    corrections.correct(_get(pk), body.model_dump(exclude_none=True), by=request.user)
    return _get(pk)


@router.get("missions/{int:pk}/events", response=list[EventOut])
@paginate(Paged)
def list_mission_events(request: ApiRequest, pk: int, after: int = 0) -> QuerySet[Event]:
    """The steps, notes and warnings of all its attempts. `iter` is an attempt's number."""
    return _get(pk).events.filter(seq__gt=after)


@router.post("missions/{int:pk}/approve-plan", response=MissionDetail)
def approve_plan(request: ApiRequest, pk: int) -> Mission:
    missions.approve_plan(_get(pk), by=request.user)
    return _get(pk)


@router.post("missions/{int:pk}/replan", response=MissionDetail)
def replan(request: ApiRequest, pk: int, body: TextIn) -> Mission:
    """Drop the proposed cards, and ask the planner again with these words. Cards that people have added stay."""
    missions.replan(_get(pk), body.text, by=request.user)
    return _get(pk)


@router.post("missions/{int:pk}/advance", response=MissionDetail)
def advance_mission(request: ApiRequest, pk: int) -> Mission:
    missions.advance(_get(pk), by=request.user)
    return _get(pk)


@router.post("missions/{int:pk}/update", response=MissionDetail)
def update_mission(request: ApiRequest, pk: int) -> Mission:
    """Add a card that merges the target, unless the branch holds all of it. An ended mission starts again."""
    mission_updates.update_mission(_get(pk), by=request.user)
    return get_mission(request, pk)


@router.post("missions/{int:pk}/pause", response=MissionDetail)
def pause_mission(request: ApiRequest, pk: int) -> Mission:
    """Attempts in hand finish, and nothing else happens."""
    missions.pause(_get(pk), by=request.user)
    return _get(pk)


@router.post("missions/{int:pk}/resume", response=MissionDetail)
def resume_mission(request: ApiRequest, pk: int) -> Mission:
    missions.resume(_get(pk), by=request.user)
    return _get(pk)


@router.post("missions/{int:pk}/cancel", response=MissionDetail)
def cancel_mission(request: ApiRequest, pk: int) -> Mission:
    """End every agent at once. What has landed stays."""
    missions.cancel(_get(pk), by=request.user)
    return _get(pk)


@router.get("questions", response=list[QuestionOut])
@paginate(Paged)
def list_questions(request: ApiRequest, mission: Id | None = None, answered: bool = False) -> QuerySet[Question]:
    """Those that wait for an answer, or with `answered` those that have had one."""
    questions = Question.objects.exclude(choice="") if answered else Question.objects.unanswered()
    return questions.filter(**given(mission_id=mission))


@router.post("questions/{int:pk}/answer", response=QuestionOut)
def answer_question(request: ApiRequest, pk: int, body: AnswerIn) -> Question:
    missions.answer(get_object_or_404(Question, pk=pk), body.choice or "", body.text or "", by=request.user)
    return Question.objects.get(pk=pk)


@router.get("decisions", response=list[DecisionOut])
@paginate(Paged)
def list_decisions(request: ApiRequest, mission: Id | None = None, experiment: Id | None = None) -> QuerySet[Decision]:
    """Only missions have a captain, so an experiment's list is empty."""
    decisions = Decision.objects.all() if experiment is None else Decision.objects.none()
    return decisions.filter(**given(mission_id=mission)).defer("record")


@router.get("decisions/{int:pk}", response=DecisionDetail)
def get_decision(request: ApiRequest, pk: int) -> Decision:
    return get_object_or_404(Decision, pk=pk)
