"""Submitting and steering missions. Each lets the captain act before it returns, so its caller sees the result."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import tomli_w
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from control.captain import applying, branch_moves, new_mission
from control.captain.decision import Action, PendingDecision
from control.captain.loading import load
from control.delivery import mission_merges, pushing
from control.fleet import reports
from control.models import Attempt, Mission, Project, Question, TaskCard, User
from control.models.attempt_queries import AttemptQuerySet
from control.models.cards import CardState, Origin
from control.models.missions import MissionStatus, PauseCause
from control.models.progress import PlanState
from control.models.questions import QuestionKind
from control.services import audit, permissions
from runs.card.records.packet import End, Halt, Report
from runs.durations import exact_duration, parse_duration
from runs.errors import ConfigError, ConflictError
from runs.files.text import printable


def submit(
    project: Project,
    text: str,
    *,
    by: User,
    source: object = "definition",
    on_created: Callable[[Mission], None] = lambda mission: None,
) -> Mission:
    """Start a mission from its TOML. `source` names that text in errors.

    `on_created` is called in the transaction that makes the mission's rows. If it raises, there is no mission.
    """
    permissions.require_operator(by)
    checked = new_mission.check(project, text, source)
    pushing.require_public_start(checked)
    in_use = new_mission.branches_in_use(checked)
    with transaction.atomic():
        mission = new_mission.create(checked, str(by), in_use)
        audit.record(by, "mission.submitted", mission)
        on_created(mission)
    new_mission.make_branch(mission)
    applying.run(mission.pk)
    mission.refresh_from_db()
    return mission


def source_for(mission: Mission, user: User) -> str:
    """The mission's TOML, with today's value for each of its keys that has been corrected since.

    A role's `env` may hold a key, which a viewer is not shown.
    """
    written = tomllib.loads(mission.source.removeprefix("\ufeff"))
    corrected = {key: now for key, now in mission.checks.items() if key in written and _differs(key, written[key], now)}
    roles = written.get("roles", {}).values()
    with_secrets = [role for role in roles if role.get("env") and not user.can_operate]
    if not corrected and not with_secrets:
        return mission.source
    for role in with_secrets:
        role["env"] = dict.fromkeys(role["env"], "[for operators]")
    heading = f"# Corrected since it was submitted: {', '.join(corrected)}\n" if corrected else ""
    return heading + tomli_w.dumps(written | corrected, multiline_strings=True)


def _differs(key: str, written: str, now: str) -> bool:
    if key.endswith("_timeout"):
        return exact_duration(parse_duration(written)) != now
    return printable(written).strip() != printable(now)


@contextmanager
def acting_on(pk: int, by: User, *, reopens: bool = False) -> Iterator[Mission]:
    """Lock the mission for a person's change, then let the captain act. With `reopens`, an ended one starts again."""
    permissions.require_operator(by)
    with applying.locked(pk) as mission:
        if mission.was_cancelled or (mission.has_ended and not reopens):
            raise ConflictError(f"{mission} has ended ({mission.status}), so that no longer applies.")
        mission.reopen_if_ended()
        yield mission
    branch_moves.stop_if_unwanted(pk)
    applying.run(pk)


def approve_plan(mission: Mission, *, by: User) -> None:
    with acting_on(mission.pk, by) as mission:
        _require_proposed_plan(mission)
        proposed = mission.cards.filter(state=CardState.PROPOSED)
        if not proposed.update(state=CardState.WAITING, decided_by=str(by), decided_at=timezone.now()):
            raise ConflictError("The plan has no card left. Add one, ask for another plan, or cancel the mission.")
        state = mission.load_state()
        state.plan = PlanState.APPROVED
        mission.store_state(state)
        _withdraw_the_planners_questions(mission)
        audit.record(by, "plan.approved", mission)


def replan(mission: Mission, text: str, *, by: User) -> None:
    """Drop the proposed cards, and ask the planner again with these words. Cards that people have added stay."""
    with acting_on(mission.pk, by) as mission:
        _require_proposed_plan(mission)
        dropped = mission.cards.exclude(origin=Origin.PERSON, state=CardState.PROPOSED)
        titles = "; ".join(dropped.values_list("title", flat=True)[:100])
        said = f"{by} turned down the plan ({titles})" if titles else f"{by} asks for a plan"
        state = mission.load_state()
        state.plan = PlanState.WANTED
        state.planning.answers.append(printable(f"{said}: {text}"))
        state.plan_summary = ""
        state.planning.attempt += 1
        state.planning.forgive()
        mission.store_state(state)
        dropped.delete()
        _forget_missing_needs(mission)
        _withdraw_the_planners_questions(mission)
        audit.record(by, "plan.rejected", mission, text)


def advance(mission: Mission, *, by: User) -> None:
    """Allow the next decision, or the next two, of a mission that doesn't advance by itself."""
    with acting_on(mission.pk, by) as mission:
        if mission.definition.progression == "auto" or not mission.is_live:
            raise ConflictError(f"{mission} is {'paused' if not mission.is_live else 'advancing by itself'}.")
        mission.advances = 2 if mission.definition.progression == "two_step" else 1
        audit.record(by, "mission.advanced", mission)


def pause(mission: Mission, *, by: User, now: bool = False) -> None:
    """Act on nothing until the mission resumes. Attempts in hand finish, unless `now`."""
    with acting_on(mission.pk, by) as mission:
        if not mission.is_live:
            raise ConflictError(f"{mission} is paused already.")
        mission.set_status(MissionStatus.PAUSED, f"paused by {by}", pause_cause=PauseCause.PERSON)
        if now:
            mission.attempts.all().in_flight().filter(halt="").exclude(dealt_at=None).update(halt=Halt.HOLD)
        audit.record(by, "mission.paused", mission)


def resume(mission: Mission, *, by: User) -> None:
    with acting_on(mission.pk, by) as mission:
        if mission.is_live:
            raise ConflictError(f"{mission} is not paused (it is {mission.status}).")
        mission.set_status(MissionStatus.ACTIVE)
        audit.record(by, "mission.resumed", mission)


def cancel(mission: Mission, *, by: User) -> None:
    """End the mission and all its attempts, for good."""
    with acting_on(mission.pk, by) as mission:
        decision = PendingDecision.about(load(mission, timezone.now()), None, Action.CANCEL)
        decision.by = str(by)
        decision.say(f"The mission is cancelled by {by}.")
        decision.status = MissionStatus.CANCELLED
        applying.apply(mission, decision)
        audit.record(by, "mission.cancelled", mission)


def answer(question: Question, choice: str, text: str, *, by: User) -> None:
    """Record the answer to a question. Words with no choice mean `retry`."""
    permissions.require_operator(by)
    given = choice.strip().casefold() or ("retry" if text.strip() else "")
    chosen = next((each for each in question.choices if each.casefold() == given), None)
    if chosen == "retry" and question.card and question.card.merges:
        mission_merges.take_up_merge_by_hand(question.mission)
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
    """Stop one attempt. Its work is saved, and a question asks what comes next."""
    permissions.require_operator(by)
    if attempt.mission_id is None:
        raise ConflictError("This attempt is an experiment's. Stop the experiment instead.")
    with acting_on(attempt.mission_id, by):
        if not halt(Attempt.objects.filter(pk=attempt.pk), Halt.PERSON):
            raise ConflictError("This attempt has ended already.")
        audit.record(by, "attempt.stopped", attempt)


def halt(attempts: AttemptQuerySet, why: Halt) -> int:
    """Ask those in flight to stop, and return how many there were."""
    count = attempts.in_flight().update(halt=why)
    for attempt in attempts.queued():
        reports.deliver(attempt, Report(end=End.STOPPED, notes="it was stopped before it began"))
    return count


def _withdraw_the_planners_questions(mission: Mission) -> None:
    """Close those about a planner that failed. Any about money, time, the checks or a route still stands."""
    kinds = (QuestionKind.UNCLEAR, QuestionKind.MACHINE, QuestionKind.STOPPED)
    unanswered = Question.objects.unanswered().filter(mission=mission, card=None)
    unanswered.filter(Q(kind__in=kinds) | Q(role="planner")).update(is_open=False)


def _forget_missing_needs(mission: Mission) -> None:
    keys = set(mission.cards.values_list("key", flat=True))
    for card in mission.cards.exclude(needs=""):
        spec = card.spec.model_copy(update={"needs": [need for need in card.spec.needs if need in keys]})
        mission.cards.filter(pk=card.pk).update(**TaskCard.columns(spec))


def _require_proposed_plan(mission: Mission) -> None:
    if not mission.awaits_plan_approval:
        raise ConflictError(f"{mission} has no plan that waits for approval.")
