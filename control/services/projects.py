"""Adding repositories, and following one that has moved."""

import os
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from control.fleet import projector
from control.models import BranchMove, Project, Removal, User
from control.models.cards import SETTLED
from control.models.missions import ENDED
from control.services import audit, permissions
from runs.errors import ConfigError, ConflictError, PawlError, explain
from runs.files.text import printable
from runs.git.history import commits_named
from runs.git.remote import url_of
from runs.git.repository import Repository


def register(path: str, *, by: User, remote: str | None = None) -> Project:
    """Add a repository and its experiments. Any folder of a repository gives the same project."""
    permissions.require_operator(by)
    root = _root_of(path)
    project, created = Project.objects.get_or_create(path=str(root))
    if created:
        audit.record(by, "project.added", project.path)
    if remote and remote != project.remote:
        if printable(remote) != remote or not url_of(Repository(root), remote):
            raise ConfigError(f"{root} has no remote {remote!r}. Give a remote's name, or a URL.", "remote")
        project.remote = remote
        project.save()
        audit.record(by, "project.remote_set", project.path)
    projector.discover(project)
    return project


def relocate(project: Project, path: str, *, by: User) -> Project:
    """Point the project at the place that its repository has been moved to."""
    permissions.require_operator(by)
    root = _root_of(path)
    if str(root) == project.path:
        return project
    if not project.is_missing:
        raise ConflictError(f"{project.path}: a repository is still here. Move it first, or add the other one.")
    _require_same_repository(project, Repository(root))
    with transaction.atomic():
        _absorb_duplicate(project, root)
        audit.record(by, "project.moved", root, f"from {project.path}")
        Removal.objects.filter(root=project.path).update(root=str(root))
        project.path = str(root)
        project.save(update_fields=["path"])
        project.missions.all().touch(wake_at=timezone.now())
    projector.discover(project)
    for experiment in project.experiments.all():
        projector.sync(experiment)
    return project


def _root_of(path: str) -> Path:
    folder = Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for an unknown user
    if printable(path) != path or not folder.is_absolute():
        raise ConfigError(f"{path!r} is not a full path. Give one such as /home/you/project.", "path")
    try:
        return Repository.containing(folder).root
    except (PawlError, OSError) as error:
        raise ConfigError(explain(error), "path") from None


def _require_same_repository(project: Project, repository: Repository) -> None:
    """It must have all that the missions yet to end build on, or else some commit that a run began from."""
    needed = {}
    branchless = []
    for mission in project.missions.exclude(status__in=ENDED).filter(remote=""):  # a fleet's are on its remote
        needed[mission.tip] = mission
        is_yet_to_be_made = BranchMove.objects.filter(mission=mission, attempt=None).exists()
        if not (is_yet_to_be_made or repository.tip(mission.branch)):
            branchless.append(mission)
        cards = mission.cards.exclude(state__in=SETTLED)
        needed |= {commit: mission for card in cards if (commit := card.load_progress().commit)}
    found = {commit.id for commit in commits_named(repository, needed)}
    if lacking := next((commit for commit in needed if commit not in found), None):
        raise ConfigError(
            f"{repository.root} lacks the commit {lacking[:10]}, which {needed[lacking]} builds on. "
            "Give the folder that was moved, or cancel that mission first.",
            "path",
        )
    if branchless:
        raise ConfigError(
            f"{repository.root} has no branch {branchless[0].branch}, so it is at most another clone. "
            "Give the folder that was moved, or cancel that mission first.",
            "path",
        )
    known = set(project.missions.values_list("base_commit", flat=True))
    known |= set(project.experiments.exclude(base_commit="").values_list("base_commit", flat=True))
    if known and not commits_named(repository, known):
        raise ConfigError(f"{repository.root} is another repository: none of this project's runs began in it.", "path")


def _absorb_duplicate(project: Project, root: Path) -> None:
    """Take over the runs of a project that was added at the new place, as `pawl serve` there does."""
    duplicate = Project.objects.filter(path=str(root)).first()
    if duplicate is None:
        return
    duplicate.missions.update(project=project)
    duplicate.removed_spend.update(project=project)
    _absorb_arrivals(project, duplicate)
    own = set(project.experiments.values_list("flavor", "name"))
    for experiment in duplicate.experiments.all():
        if (experiment.flavor, experiment.name) not in own:
            duplicate.experiments.filter(pk=experiment.pk).update(project=project)
        elif experiment.remote or experiment.is_queued:
            raise ConflictError(f"{root}: {experiment.name} has been sent to a worker from here too, so both stay.")
    duplicate.delete()  # what is left of it are second copies of the same folders


def _absorb_arrivals(project: Project, duplicate: Project) -> None:
    """Keep what was decided and started at the new place, so that none of it comes a second time."""
    for suggestion in duplicate.suggestions.all():
        own = project.suggestions.filter(kind=suggestion.kind, key=suggestion.key)
        own.filter(decided_at=None).delete()
        if not own.exists():
            duplicate.suggestions.filter(pk=suggestion.pk).update(project=project)
    for schedule in duplicate.schedules.exclude(fired_at=None):
        project.schedules.filter(kind=schedule.kind, name=schedule.name).delete()
        duplicate.schedules.filter(pk=schedule.pk).update(project=project)
