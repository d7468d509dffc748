from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged
from control.models import Project
from control.services import backlog, projects

router = Router(tags=["projects"])


class ProjectIn(Schema):
    path: str
    remote: str | None = Field(None, description="The name or URL of the remote to push to; origin at first.")


class NewPlace(Schema):
    path: str


class ProjectOut(Schema):
    id: int
    name: str
    label: str = Field("", description="Its name, after as much of its path as tells it from the others.")
    path: str
    is_missing: bool = Field(False, description="No repository is at the path any more.")


class BacklogImportOut(Schema):
    mission_id: int | None = Field(description="Whose plan holds the new cards. Null if there are none.")
    proposed: list[str] = Field(description="Their keys.")
    held: dict[str, str] = Field(description="The items left for a later import, each with the one that it needs.")


@router.get("projects", response=list[ProjectOut])
@paginate(Paged)
def list_projects(request: ApiRequest) -> QuerySet[Project]:
    return Project.objects.all()


@router.post("projects", response=ProjectOut)
def add_project(request: ApiRequest, body: ProjectIn) -> Project:
    """Add a repository on the server's machine. The same repository again gives the same project."""
    return projects.register(body.path, by=request.user, remote=body.remote)


@router.get("projects/{int:pk}", response=ProjectOut)
def get_project(request: ApiRequest, pk: int) -> Project:
    return get_object_or_404(Project, pk=pk)


@router.patch("projects/{int:pk}", response=ProjectOut)
def move_project(request: ApiRequest, pk: int, body: NewPlace) -> Project:
    """Say where the repository has been moved to. Its missions go on there."""
    return projects.relocate(get_object_or_404(Project, pk=pk), body.path, by=request.user)


@router.post("projects/{int:pk}/import-backlog", response=BacklogImportOut)
def import_backlog(request: ApiRequest, pk: int) -> BacklogImportOut:
    """Propose the new items of the repository's `.task-golem/tasks.jsonl` as cards. Nothing runs yet."""
    imported = backlog.import_backlog(get_object_or_404(Project, pk=pk), by=request.user)
    return BacklogImportOut(
        mission_id=imported.mission.pk if imported.mission else None,
        proposed=[card["key"] for card in imported.choice.cards],
        held=imported.choice.held,
    )
