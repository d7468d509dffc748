"""Trying a mission's checks, with no agent and no run."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from control.api.common import ApiRequest
from control.models import Project
from control.services import checks, tasks
from runs.check.folder import CheckMessage, CheckVerdict

router = Router(tags=["checks"])


class MissionCheckIn(Schema):
    definition: str | None = Field(None, description="A mission's TOML. Without it, the project file is checked.")
    source: str = Field("definition", max_length=1000, description="What errors call that text.")


class StartedCheckOut(Schema):
    key: UUID


class CheckProgressOut(Schema):
    verdict: CheckVerdict | None = Field(description="Null until it has ended.")
    messages: list[CheckMessage]
    output: dict[str, str] = Field(description="The end of each log.")


@router.post("projects/{int:pk}/checks", response={202: StartedCheckOut})
def start_mission_check(request: ApiRequest, pk: int, body: MissionCheckIn) -> StartedCheckOut:
    """Validate a mission, and start trying its checks. That goes on for as long as its progress is asked for."""
    project = get_object_or_404(Project, pk=pk)
    definition = body.definition
    source: object = body.source
    if definition is None:
        definition = tasks.definition_of("Check the project file")
        source = tasks.file_with_a_worker(project)
    return StartedCheckOut(key=checks.check_new_mission(project, definition, by=request.user, source=source))


@router.get("checks/{uuid:key}", response=CheckProgressOut)
def get_check_progress(request: ApiRequest, key: UUID) -> checks.CheckProgress:
    """The verdict is given once, and the check is then removed."""
    return checks.watch(key, by=request.user)


@router.post("checks/{uuid:key}/stop", response={204: None})
def stop_check(request: ApiRequest, key: UUID) -> None:
    checks.stop(key, by=request.user)
