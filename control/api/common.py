"""What the API's routes share."""

from datetime import datetime
from typing import IO, Any

from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest
from ninja import Field, ModelSchema, Schema
from ninja.pagination import LimitOffsetPagination

from control.models import Event, Project, User
from control.models.deliverable import Deliverable
from control.services.search import cut
from control.web.buffering import BLOCK
from runs.errors import ConfigError


class ApiRequest(HttpRequest):
    user: User


class UsageOut(Schema):
    input_tokens: int | None
    output_tokens: int | None
    usd: float | None


class SpendOut(Schema):
    usage: UsageOut
    cost_basis: str = Field(description="billed, estimated or unknown")
    usage_is_partial: bool


class Paged(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=10**9)
        offset: int = Field(0, ge=0, le=10**9)

    def paginate_queryset(self, queryset: Any, pagination: Any, *args: Any, **params: Any) -> Any:
        if not isinstance(queryset, QuerySet):
            return super().paginate_queryset(queryset, pagination, *args, **params)
        items, count = cut(queryset, pagination.offset, pagination.limit)
        return {"items": items, "count": count}


def given(**filters: object) -> dict[str, object]:
    return {name: value for name, value in filters.items() if value is not None}


def download(file: IO[bytes], name: str, content_type: str = "application/octet-stream") -> FileResponse:
    response = FileResponse(file, as_attachment=True, filename=name, content_type=content_type)
    response.block_size = BLOCK  # each block is handed from one thread to another
    return response


def project_named(pk: int) -> Project:
    """By a body's `project_id`, where a wrong one is bad input and not a missing page."""
    if project := Project.objects.filter(pk=pk).first():
        return project
    raise ConfigError(f"There is no project {pk}. Add the repository first.", "project_id")


class EventOut(ModelSchema):
    step: str
    message: str

    class Meta:
        model = Event
        fields = ["seq", "ts", "kind", "iter"]


class StandingOut(Schema):
    """How a run's branch stood when it was last looked at. Getting one run looks again."""

    target: str = Field("", description="The branch that its work returns to.")
    behind: int = Field(0, description="The target's commits that the branch lacks.")
    conflicts: list[str] = Field([], description="The paths that would conflict with the target.")
    unpushed: int = Field(0, description="The branch's commits that the remote lacks.")
    carried: int = Field(0, description="The commits that the work began on, and that the target lacks.")
    looked_at: datetime | None = None
    look_problem: str = Field("", description="Why the last look was not whole.")

    @staticmethod
    def resolve_target(run: Deliverable) -> str:
        return run.target or run.compared_with
