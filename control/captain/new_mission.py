"""Checking a definition against its repository and the fleet, and making the mission's rows."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from django.utils import timezone

from control.fleet import branches, jobs
from control.fleet.routes import possible_agents
from control.models import BranchMove, Mission, Project, Route, TaskCard, Worker
from control.models.progress import MissionState, PlanState
from runs.attempt.deadline import parse_deadline
from runs.attempt.settings import PROJECT_FILE
from runs.card.records.folder import mission_folder
from runs.card.settings.definition import Definition, parse_definition
from runs.errors import ConfigError, PawlError
from runs.experiment.records.folder import Folder
from runs.files.text import printable
from runs.git import remote
from runs.git.commits import require_signing
from runs.git.contents import whole_files
from runs.git.repository import Repository
from runs.home import pawl_home
from runs.project.file import parse_project, read_project
from runs.project.inheritance import Inheritance
from runs.project.target import fetch_target, implied_target
from runs.toml_schema import parse_toml

_TIME_TO_MAKE_THE_BRANCH = timedelta(seconds=5)  # after that, the engine takes its maker for dead


@dataclass(frozen=True)
class CheckedMission:
    """A definition that can be carried out here."""

    project: Project
    repository: Repository
    text: str
    definition: Definition
    base: str  # the commit to start from
    remote: str  # what carries commits between machines, if anything does
    target: str = ""  # the branch that its work returns to


def check(project: Project, text: str, source: object, proposal: str = "") -> CheckedMission:
    """Refuse a definition that is wrong, or that this repository and fleet can't carry out.

    `proposal` is a project file that isn't saved yet. It may call the remote, so no transaction should be open.
    """
    repository = Repository.containing(Path(project.path))
    keys = parse_project(proposal, PROJECT_FILE) if proposal else read_project(repository.root)
    inheritance = Inheritance(keys, repository.root / PROJECT_FILE)
    definition = parse_definition(
        text, source, inheritance, lambda definition, name: _require_agent(definition, name, repository, source)
    )
    with inheritance.blamed_unless_in(parse_toml(text, source)):
        base = _base(definition, project, repository, source)
        if not jobs.is_fleet():  # there, each worker signs with its own key
            require_signing(repository, definition.commits, source)
    whole_files(repository, base)
    if pawl_home().is_relative_to(repository.root):
        raise PawlError(f"{pawl_home()}: Pawl's checkouts can't be inside the repository. Set PAWL_HOME to elsewhere.")
    url = _remote_of_fleet(project, repository)
    of_base = _remote_branch(repository, definition.base) or implied_target(repository, definition.base)
    target = definition.target or of_base or implied_target(repository)
    return CheckedMission(project, repository, text, definition, base, url, target)


def branches_in_use(checked: CheckedMission) -> set[str]:
    """The names under pawl/ that the repository or the fleet's remote has, as a branch or as a folder of branches."""
    refs = checked.repository.git("for-each-ref", "--format=%(refname)", "refs/heads/pawl").split()
    if checked.remote:
        refs += remote.refs_under(checked.repository, checked.remote, "refs/heads/pawl")
    return {"/".join(ref.split("/")[2:4]) for ref in refs}


def create(checked: CheckedMission, author: str, in_use: set[str]) -> Mission:
    """Make the rows of the mission and its cards. The caller has a transaction open, and then calls `make_branch`."""
    definition = checked.definition
    mission = _row_with_a_free_branch(checked, in_use)
    mission.title = definition.title or definition.goal.partition("\n")[0][:300]
    mission.source = printable(checked.text)
    mission.created_by = author
    mission.remote = checked.remote
    mission.target = checked.target
    mission.base_commit = checked.base
    mission.tip = checked.base
    mission.wake_at = timezone.now()
    mission.warnings = definition.price_doubts(possible_agents(definition))
    mission.store_definition(definition)
    mission.store_state(_first_state(definition, mission.created_at))
    mission.save()
    TaskCard.objects.bulk_create(
        TaskCard(mission=mission, position=number, **TaskCard.columns(card))
        for number, card in enumerate(definition.cards)
    )
    now = timezone.now()
    BranchMove.objects.create(mission=mission, commit=checked.base, asked_at=now, due_at=now + _TIME_TO_MAKE_THE_BRANCH)
    return mission


def _first_state(definition: Definition, now: datetime) -> MissionState:
    state = MissionState(plan=PlanState.APPROVED if definition.cards else PlanState.WANTED)
    if definition.limits.deadline:
        state.deadline = parse_deadline(definition.limits.deadline, now)
        state.seconds_allowed = max((state.deadline - now).total_seconds(), 1)
    return state


def make_branch(mission: Mission) -> None:
    """Give a new mission its branch in the repository, or else delete it. A push is left to the engine."""
    move = BranchMove.objects.filter(mission=mission, attempt=None)
    try:
        branches.move_here(mission, mission.base_commit)
    except (PawlError, OSError):
        if move.exists():
            mission.delete()
        raise
    if mission.remote:
        move.update(due_at=timezone.now())
    else:
        move.delete()


def _remote_of_fleet(project: Project, repository: Repository) -> str:
    """The remote that commits travel through. Empty where all the work is done beside the repository."""
    if not jobs.is_fleet():
        return ""
    url = remote.url_of(repository, project.remote)
    if not url and Worker.objects.exists() and not Worker.objects.filter(is_built_in=True).exists():
        raise PawlError(
            f"{repository.root}: workers get commits through the remote {project.remote!r}, and there is none. "
            "Add it with `git remote add`."
        )
    return url or ""


def _base(definition: Definition, project: Project, repository: Repository, source: object) -> str:
    """The commit to start from: `base` if it is given, or else the target, or else HEAD."""
    if definition.target and "base" not in definition.model_fields_set:
        return fetch_target(repository, definition.target, source, project.remote)
    if followed := _remote_branch(repository, definition.base):
        return fetch_target(repository, followed, source, key="base")
    base = repository.head() if definition.base == "HEAD" else repository.resolve(definition.base)
    if base is None:
        message = f"{repository.root} has no branch {definition.base!r}. Name one that it has."
        raise ConfigError(message, "base", source=source)
    return base


def _remote_branch(repository: Repository, base: str) -> str:
    """The remote's branch that `base` names, such as `origin/main`, whether or not it has ever been fetched."""
    name = implied_target(repository, base) if repository.resolve(base) else base
    remote_name, _, branch = name.partition("/")
    return name if branch and remote_name in repository.remotes and not repository.tip(name) else ""


def _require_agent(definition: Definition, name: str, repository: Repository, source: object) -> None:
    """Refuse a role whose agent can't run here."""
    role = definition.roles[name]
    caps = definition.limits.whole & definition.limits.each
    routes = Route.objects.filter(tier__in=definition.tiers_open_to(name))
    if unserved := [tier for tier in role.ladder if tier not in {route.tier for route in routes}]:
        message = f"no route has the tier {unserved[0]!r}. Add one on the Fleet page."
        raise ConfigError(message, "roles", source=source, place=f"roles.{name}.{'tier' if role.tier else 'tiers'}")
    for route in routes:
        route.serving(role.keys_over_a_route()).require_metered(caps, f"{source}: route {route}", "limits")
    if not jobs.is_fleet():  # there each worker checks for itself
        role.require_runnable(repository.root, source, f"roles.{name}")


def _row_with_a_free_branch(checked: CheckedMission, in_use: set[str]) -> Mission:
    """Make a mission's row, skipping each number whose branch is an experiment's or another installation's."""
    while True:
        mission = Mission.objects.create(project=checked.project)
        flavor, _, name = mission.branch.partition("/")
        experiment = Folder(checked.repository.root, name, flavor)  # its branch is made only when it first runs
        if mission.branch not in in_use and not experiment.path.exists():
            mission_folder(mission.pk).mkdir(parents=True, exist_ok=True)
            return mission
        mission.delete()
