"""Submitting and steering missions. Each lets the captain act before it returns, so its caller sees the result."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomli_w
from django.db import transaction
from django.utils import timezone

from control.captain import applying
from control.captain.decision import PendingDecision
from control.captain.loading import load
from control.captain.progress import MissionState
from control.fleet import branches, jobs, reports
from control.models import Attempt, Mission, Project, Question, Route, TaskCard, User, Worker
from control.models.attempts import AttemptQuerySet
from control.models.cards import CardState
from control.models.missions import MissionStatus
from control.services import audit, permissions
from runs.card.records.folder import mission_folder
from runs.card.records.packet import End, Halt, Report
from runs.card.settings.definition import Definition, parse_definition
from runs.errors import ConfigError, ConflictError, PawlError
from runs.files.text import printable
from runs.git import remote
from runs.git.contents import whole_files
from runs.git.repository import Repository
from runs.home import pawl_home


def submit(project: Project, text: str, *, by: User, source: object = "definition") -> Mission:
    permissions.require_operator(by)
    definition, repository = parse_definition(text, source), Repository.containing(Path(project.path))
    base = repository.head() if definition.base == "HEAD" else repository.resolve(definition.base)
    if base is None:
        raise ConfigError(
            f"{source}: base: {repository.root} has no branch {definition.base!r}. Name one that it has.", "base"
        )
    whole_files(repository, base)
    url = _carrier(project, repository)
    _require_agents(definition, repository, source)
    with transaction.atomic():
        mission = _first_free(project, repository, url, base)
        mission.title = definition.title or definition.goal.partition("\n")[0][:300]
        mission.source, mission.settings = printable(text), definition.model_dump_json(exclude={"cards"})
        mission.created_by, mission.wake_at, mission.remote = str(by), timezone.now(), url
        mission.course = MissionState(plan="approved" if definition.cards else "wanted").model_dump_json()
        mission.base_commit = mission.tip = base
        mission.save()
        TaskCard.objects.bulk_create(
            TaskCard(mission=mission, position=number, **TaskCard.columns(card))
            for number, card in enumerate(definition.cards)
        )
        audit.record(by, "mission.submitted", mission)
        branches.move(mission, base)
    applying.run(mission.pk)
    mission.refresh_from_db()
    return mission


def source_for(mission: Mission, user: User) -> str:
    """A role's `env` may hold a key, which a viewer is not shown."""
    if user.can_operate:
        return mission.source
    written = tomllib.loads(mission.source.removeprefix("\ufeff"))
    with_env = [role for role in written.get("roles", {}).values() if role.get("env")]
    for role in with_env:
        role["env"] = dict.fromkeys(role["env"], "[for operators]")
    return tomli_w.dumps(written, multiline_strings=True) if with_env else mission.source


@contextmanager
def acting_on(pk: int, by: User, *, reopens: bool = False) -> Iterator[Mission]:
    permissions.require_operator(by)
    with applying.locked(pk) as mission:
        if mission.was_cancelled or (mission.has_ended and not reopens):
            raise ConflictError(f"{mission} has ended ({mission.status}), so that no longer applies.")
        if mission.has_ended:
            mission.status, mission.ended_at = MissionStatus.ACTIVE, None
        yield mission
    applying.run(pk)


def approve_plan(mission: Mission, *, by: User) -> None:
    with acting_on(mission.pk, by) as mission:
        course = _proposed(mission)
        proposed = mission.cards.filter(state=CardState.PROPOSED)
        if not proposed.update(state=CardState.WAITING, decided_by=str(by), decided_at=timezone.now()):
            raise ConflictError("The plan has no card left. Add one, ask for another plan, or cancel the mission.")
        mission.course = course.model_copy(update={"plan": "approved"}).model_dump_json()
        audit.record(by, "plan.approved", mission)


def replan(mission: Mission, text: str, *, by: User) -> None:
    with acting_on(mission.pk, by) as mission:
        course, planned = _proposed(mission), mission.cards.all()
        titles = "; ".join(planned.values_list("title", flat=True)[:100])
        course.planning.answers.append(printable(f"{by} turned down the plan ({titles}): {text}"))
        course.plan, course.planning.attempt, course.planning.unclear = "wanted", course.planning.attempt + 1, 0
        planned.delete()
        mission.course = course.model_dump_json()
        audit.record(by, "plan.rejected", mission, text)


def advance(mission: Mission, *, by: User) -> None:
    with acting_on(mission.pk, by) as mission:
        if mission.definition.progression == "auto" or not mission.is_live:
            raise ConflictError(f"{mission} is {'paused' if not mission.is_live else 'advancing by itself'}.")
        mission.advances = 2 if mission.definition.progression == "two_step" else 1
        audit.record(by, "mission.advanced", mission)


def pause(mission: Mission, *, by: User, now: bool = False) -> None:
    """Attempts in hand finish, unless `now`; either way nothing is acted on until it resumes."""
    with acting_on(mission.pk, by) as mission:
        if not mission.is_live:
            raise ConflictError(f"{mission} is paused already.")
        mission.status, mission.status_message = MissionStatus.PAUSED, f"paused by {by}"
        if now:
            mission.attempts.all().in_flight().filter(halt="").exclude(dealt_at=None).update(halt=Halt.HOLD)
        audit.record(by, "mission.paused", mission)


def resume(mission: Mission, *, by: User) -> None:
    with acting_on(mission.pk, by) as mission:
        if mission.is_live:
            raise ConflictError(f"{mission} is not paused (it is {mission.status}).")
        mission.status = MissionStatus.ACTIVE
        audit.record(by, "mission.resumed", mission)


def cancel(mission: Mission, *, by: User) -> None:
    with acting_on(mission.pk, by) as mission:
        decision = PendingDecision.about(load(mission, timezone.now()), None, "cancel").say(
            f"{by} cancels the mission."
        )
        decision.status = MissionStatus.CANCELLED
        applying.apply(mission, decision)
        audit.record(by, "mission.cancelled", mission)


def answer(question: Question, choice: str, text: str, *, by: User) -> None:
    """Words alone mean the first choice, where that is to try again."""
    permissions.require_operator(by)
    given = choice.strip().casefold() or ("retry" if text.strip() else "")
    chosen = next((each for each in question.choices if each.casefold() == given), None)
    with acting_on(question.mission_id, by):
        unanswered = Question.objects.unanswered().filter(pk=question.pk)
        if not unanswered.exists():
            raise ConflictError("This question has been answered already, or no longer applies.")
        if chosen is None:
            raise ConfigError(f"Choose one of: {', '.join(question.choices)}.", "choice")
        unanswered.update(
            choice=chosen, answer=printable(text.strip()), answered_by=str(by), answered_at=timezone.now()
        )
        audit.record(by, "question.answered", question, f"{chosen} {text}".strip())


def stop_attempt(attempt: Attempt, *, by: User) -> None:
    """Its work is saved, and a question asks what comes next."""
    permissions.require_operator(by)
    if attempt.mission_id is None:
        raise ConflictError("This attempt is an experiment's. Stop the experiment instead.")
    with acting_on(attempt.mission_id, by):
        if not halt(Attempt.objects.filter(pk=attempt.pk), Halt.PERSON):
            raise ConflictError("This attempt has ended already.")
        audit.record(by, "attempt.stopped", attempt)


def halt(attempts: AttemptQuerySet, why: Halt) -> int:
    count = attempts.in_flight().update(halt=why)
    for attempt in attempts.queued():
        reports.deliver(attempt, Report(end=End.STOPPED, notes="it was stopped before it began"))
    return count


def _proposed(mission: Mission) -> MissionState:
    course = MissionState.model_validate_json(mission.course)
    if course.plan != "proposed":
        raise ConflictError(f"{mission} has no plan that waits for approval.")
    return course


def _carrier(project: Project, repository: Repository) -> str:
    """The remote that commits travel through, in a fleet."""
    if pawl_home().is_relative_to(repository.root):
        raise PawlError(f"{pawl_home()}: Pawl's checkouts can't be inside the repository. Set PAWL_HOME to elsewhere.")
    url = remote.url_of(repository, project.remote) if jobs.is_fleet() else None
    has_only_others = Worker.objects.exists() and not Worker.objects.filter(is_built_in=True).exists()
    if jobs.is_fleet() and not url and has_only_others:
        raise PawlError(
            f"{repository.root}: workers get commits through the remote {project.remote!r}, and there is none. "
            "Add it with `git remote add`."
        )
    return url or ""


def _require_agents(definition: Definition, repository: Repository, source: object) -> None:
    for name, role in definition.roles.items():
        routes = Route.objects.filter(tier=role.tier or "")
        if role.tier and not routes:
            raise ConfigError(
                f"{source}: roles.{name}.tier: no route has the tier {role.tier!r}. Add one on the Fleet page.", "roles"
            )
        for route in routes:
            agent = route.agent.model_copy(update={"prices": role.prices or route.agent.prices})
            agent.require_metered(
                definition.limits.whole & definition.limits.each, f"{source}: route {route}", "limits"
            )
        if not jobs.is_fleet():  # there each worker checks for itself
            role.require_runnable(repository.root, source, f"roles.{name}")


def _first_free(project: Project, repository: Repository, url: str, base: str) -> Mission:
    """Another installation may have had missions in this repository, and its branches are not ours to move."""
    listed = repository.git("ls-remote", "--heads", "--", url, "pawl/mission-*").split() if url else []
    while True:
        mission = Mission.objects.create(project=project)
        folder, tip = mission_folder(mission.pk), repository.tip(mission.branch)
        # An empty folder marks a branch of ours whose row a crash rolled back.
        is_ours = tip == base and folder.is_dir() and not any(folder.iterdir())
        if is_ours or not (tip or f"refs/heads/{mission.branch}" in listed):
            folder.mkdir(parents=True, exist_ok=True)
            return mission
        mission.delete()
