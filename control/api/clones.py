"""Telling a clone on another machine which project it belongs to."""

import re
from pathlib import Path

from ninja import Router

from control.api.common import ApiRequest
from control.api.projects import ProjectOut
from control.models import Project
from runs.errors import ConfigError
from runs.git.repository import Repository

router = Router(tags=["projects"])


@router.get("projects/holding/{commit}", response=list[ProjectOut])
def projects_holding(request: ApiRequest, commit: str) -> list[Project]:
    """The projects whose repository has this commit."""
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise ConfigError("Give a commit's whole id.", "commit")
    present = [project for project in Project.objects.all() if not project.is_missing]
    return [project for project in present if Repository(Path(project.path)).resolve(commit)]
