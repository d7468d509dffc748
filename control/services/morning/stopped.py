"""The runs that have stopped, and why. A failure stays until it is dismissed, however old it is."""

from datetime import datetime

from django.db.models import F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.urls import reverse

from control.models import Attempt, Event, Experiment, Mission
from control.models.cards import CardState
from control.models.dismissal import EXPERIMENT_SHOWS_FAILURE, MISSION_SHOWS_FAILURE
from control.models.missions import MissionStatus
from control.services.morning.costs import Costs
from control.services.morning.entries import Entry, NextAction, Run, Section, entry_of, resume, why
from control.services.morning.landed import Landed
from runs.experiment.records.stops import Reason
from runs.experiment.results.status import Status

_MENDED_IN_THE_CONFIG = (Reason.AGENT_FAILING, Reason.SETUP_FAILING, Reason.SCORER_EDITS, Reason.UNMETERED)


def section(since: datetime, until: datetime, landed: Landed, costs: Costs, limit: int) -> Section:
    """Failures come first. A run that has ended well, and landed something, is told of with that."""
    ends = [*_experiments(since, until, landed), *_missions(since, until)]
    ends.sort(key=lambda end: (end[0], end[1] or since), reverse=True)
    ids = [pk for *_, pk in ends[:limit]]
    rows: dict[type[Run], dict[int, Experiment] | dict[int, Mission]] = {
        Experiment: Experiment.objects.select_related("project").in_bulk(ids),
        Mission: Mission.objects.select_related("project").defer("source", "settings", "course").in_bulk(ids),
    }
    entries = [_entry(rows[model][pk], at, costs) for _, at, model, pk in ends[:limit] if pk in rows[model]]
    return Section(entries, len(ends))


_End = tuple[bool, datetime | None, type[Run], int]  # whether it failed, when, and which run


def _experiments(since: datetime, until: datetime, landed: Landed) -> list[_End]:
    last_stop = Event.objects.filter(experiment=OuterRef("pk"), kind="stop").order_by("-seq").values("ts")[:1]
    last_attempt = Attempt.objects.filter(experiment=OuterRef("pk")).order_by("-number").values("ended_at")[:1]
    rows = Experiment.objects.annotate(at=Coalesce(Subquery(last_stop), Subquery(last_attempt)))
    failed = rows.filter(EXPERIMENT_SHOWS_FAILURE).values_list("pk", "at")
    ended = rows.filter(status__in=(Status.FINISHED, Status.STOPPED)).values_list("pk", "at", "status")
    gained = landed.experiment_ids
    news = [(pk, at, status) for pk, at, status in ended if at and since < at <= until]
    return [
        *((True, at, Experiment, pk) for pk, at in failed),
        *((False, at, Experiment, pk) for pk, at, status in news if status == Status.STOPPED or pk not in gained),
    ]


def _missions(since: datetime, until: datetime) -> list[_End]:
    is_for_nothing = Q(status=MissionStatus.COMPLETED, tip=F("base_commit"))
    is_news = Q(ended_at__gt=since, ended_at__lte=until) & (Q(status=MissionStatus.CANCELLED) | is_for_nothing)
    rows = Mission.objects.filter(MISSION_SHOWS_FAILURE | is_news).values_list("pk", "ended_at", "status")
    return [(status == MissionStatus.FAILED, at, Mission, pk) for pk, at, status in rows]


def _entry(run: Run, at: datetime | None, costs: Costs) -> Entry:
    return entry_of(
        run,
        words=why(run),
        action=_next_for_mission(run) if isinstance(run, Mission) else _next_for_experiment(run),
        at=at,
        cost=costs.of(run),
        can_be_dismissed=run.can_be_dismissed,
    )


def _next_for_mission(mission: Mission) -> NextAction:
    command = f"pawl mission show {mission.pk}"
    if mission.has_failed and (card := mission.cards.filter(state=CardState.FAILED).only("pk").first()):
        return NextAction("See the failed card", card.get_absolute_url(), command=command)
    return NextAction("Open it", mission.get_absolute_url(), command=command)


def _next_for_experiment(experiment: Experiment) -> NextAction:
    if experiment.status == Status.FINISHED:
        return NextAction("See its attempts", reverse("attempts", args=[experiment.pk]))
    if not experiment.started_at or experiment.stop_reason in _MENDED_IN_THE_CONFIG:
        return NextAction("Edit its config", reverse("edit-experiment", args=[experiment.pk]))
    return resume(experiment)
