"""The runs that have stopped, and why. A failure stays until it is dismissed, however old it is."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache

from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.urls import reverse

from control.models import Attempt, Event, Experiment, Mission
from control.models.cards import CardState
from control.models.dismissal import EXPERIMENT_SHOWS_FAILURE, FAILED_STATUSES, MISSION_SHOWS_FAILURE
from control.models.missions import MissionStatus
from control.services.morning import run_rows
from control.services.morning.costs import Costs
from control.services.morning.entries import Cost, Entry, NextAction, Run, Section, entry_of, resume, why
from control.services.morning.landed import Landed
from runs.experiment.records.stops import Reason
from runs.experiment.results.status import Status
from runs.files.text import gist

_CAUSE = 200  # characters
_MENDED_IN_THE_CONFIG = (Reason.AGENT_FAILING, Reason.SETUP_FAILING, Reason.SCORER_EDITS, Reason.UNMETERED)


def section(since: datetime, until: datetime, landed: Landed, costs: Costs, limit: int) -> Section:
    """Failures come first. A run that has ended well, and landed something, is told of with that."""
    ends = [*_experiments(since, until, landed), *_missions(since, until)]
    ends.sort(key=lambda end: (end[0], end[1] or since), reverse=True)
    shown = {(model, pk): at for _, at, model, pk in ends[:limit]}
    runs = run_rows.load(shown)
    spent = costs.of(shown)
    entries = [_entry(runs[key], at, spent.get(key)) for key, at in shown.items() if key in runs]
    return Section(entries, len(ends))


_End = tuple[bool, datetime | None, type[Run], int]  # whether it failed, when, and which run


def _experiments(since: datetime, until: datetime, landed: Landed) -> Iterator[_End]:
    for pk, status, at in _ended_experiments().all():
        if status in FAILED_STATUSES:
            yield True, at, Experiment, pk
        elif at and since < at <= until and (status == Status.STOPPED or pk not in landed.experiment_ids):
            yield False, at, Experiment, pk


@cache  # making the query takes longer than running it
def _ended_experiments() -> QuerySet[Experiment, tuple[int, str, datetime | None]]:
    """With when each ended. A run by autorize logs no stop, so its last attempt tells."""
    last_stop = Event.objects.filter(experiment=OuterRef("pk"), kind="stop").order_by("-seq").values("ts")[:1]
    last_attempt = Attempt.objects.filter(experiment=OuterRef("pk")).order_by("-number").values("ended_at")[:1]
    ended = Experiment.objects.filter(EXPERIMENT_SHOWS_FAILURE | Q(status__in=(Status.FINISHED, Status.STOPPED)))
    return ended.values_list("pk", "status", Coalesce(Subquery(last_stop), Subquery(last_attempt)))


def _missions(since: datetime, until: datetime) -> list[_End]:
    is_for_nothing = Q(status=MissionStatus.COMPLETED, tip=F("base_commit"))
    is_news = Q(ended_at__gt=since, ended_at__lte=until) & (Q(status=MissionStatus.CANCELLED) | is_for_nothing)
    rows = Mission.objects.filter(MISSION_SHOWS_FAILURE | is_news).values_list("pk", "ended_at", "status")
    return [(status == MissionStatus.FAILED, at, Mission, pk) for pk, at, status in rows]


def _entry(run: Run, at: datetime | None, cost: Cost | None) -> Entry:
    words, action = _of_mission(run) if isinstance(run, Mission) else _of_experiment(run)
    return entry_of(run, words, action, at=at, cost=cost, can_be_dismissed=run.can_be_dismissed)


def _of_mission(mission: Mission) -> tuple[str, NextAction]:
    """Why it has stopped, and what to do. A failure's cause is that of its first failed card."""
    command = f"pawl mission show {mission.pk}"
    card = mission.cards.filter(state=CardState.FAILED).only("title", "mission").first() if mission.has_failed else None
    if card is None:
        return why(mission), NextAction("Open it", mission.get_absolute_url(), command=command)
    notes = card.attempts.exclude(notes="").order_by("number").values_list("notes", flat=True).last() or ""
    cause = f": {gist(notes)[:_CAUSE].rstrip('.')}." if notes else "."
    words = f"{why(mission)} “{card.title}” failed{cause}"
    return words, NextAction("See the failed card", card.get_absolute_url(), command=command)


def _of_experiment(experiment: Experiment) -> tuple[str, NextAction]:
    kept_nothing = experiment.status == Status.FINISHED and not experiment.best_iter
    return why(experiment) + (" It has kept nothing." if kept_nothing else ""), _next_for_experiment(experiment)


def _next_for_experiment(experiment: Experiment) -> NextAction:
    if experiment.status == Status.FINISHED:
        return NextAction("See its attempts", reverse("attempts", args=[experiment.pk]))
    if not experiment.started_at or experiment.stop_reason in _MENDED_IN_THE_CONFIG:
        return NextAction("Edit its config", reverse("edit-experiment", args=[experiment.pk]))
    return resume(experiment)
