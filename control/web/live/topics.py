"""What each socket shows. A topic's fragments are its whole state, so any one message makes up for all missed ones."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from typing import Any

from django.db.models import Count, QuerySet, Sum
from django.template.loader import render_to_string

from control.fleet.stalls import watch
from control.models import (
    Attempt,
    Experiment,
    Inquiry,
    ItemFailure,
    Mission,
    Project,
    ScheduledWork,
    Suggestion,
    TaskCard,
)
from control.web import attempts, experiments, inquiries, overview
from control.web.fleet.page import fleet_context
from control.web.missions import card, inbox, mission
from control.web.notes import notes_stamp
from control.web.output import output_stamp

# What the morning's summary shows of an experiment. Its revision rises at every step, which would be far too often.
_MORNING_NEWS = (
    "status",
    "status_message",
    "iterations_completed",
    "best_commit",
    "dismissed_at",
    "delivery_state",
    "pull_request_state",
)


@dataclass(frozen=True)
class Fragments:
    stamp: object  # cheap to get, and different whenever the fragments would be
    templates: tuple[str, ...]
    context: Callable[[], dict[str, Any]]
    busier: "Fragments | None" = None  # a part that changes far more often, and is rendered apart

    @property
    def parts(self) -> list["Fragments"]:
        return [self, *self.busier.parts] if self.busier else [self]

    def render(self) -> dict[str, str]:
        return {name: html for part in self.parts for name, html in part.render_alone().items()}

    def render_alone(self) -> dict[str, str]:
        context = self.context()
        return {name: render_to_string(name, context) for name in self.templates}


@dataclass(frozen=True)
class Topic:
    kind: str
    pk: int = 0

    @property
    def group(self) -> str:
        return f"{self.kind}.{self.pk}"

    def look(self) -> Fragments:
        """The fragments as they are now. Raises Http404 if there is no such thing."""
        return _KINDS[self.kind](self.pk)


def navigation() -> Fragments:
    return Fragments((_all_missions(), _all_suggestions(), watch.stalls()), ("_needs_you.html", "_stalls.html"), dict)


def _overview(pk: int) -> Fragments:
    projects = Project.objects.aggregate(Count("pk"), Sum("experiments__revision"))
    places = [(project.path, project.is_missing, project.has_backlog) for project in Project.objects.all()]
    failures = list(ItemFailure.objects.exclude(project=None).values_list("pk", "count"))
    schedules = ScheduledWork.objects.aggregate(Sum("revision"))
    stamp = (projects, places, failures, schedules, _all_missions(), _all_suggestions())
    return Fragments(stamp, ("overview/_lists.html",), overview.overview_context)


def _morning(since: int) -> Fragments:
    """The overview of somebody who was last here at that time, in microseconds."""
    experiments = list(Experiment.objects.values_list(*_MORNING_NEWS))
    stamp = (experiments, _all_missions(), _all_suggestions(), Inquiry.objects.exclude(ended_at=None).count())
    start = overview.EPOCH + timedelta(microseconds=min(since, time.time_ns() // 1000))
    return Fragments(stamp, ("overview/_morning.html",), lambda: overview.morning_context(start), _overview(0))


def _experiment(pk: int) -> Fragments:
    experiment = experiments.find(pk)
    context = cache(lambda: experiments.experiment_context(experiment))
    slow_parts = ("guidance", "attempts", "notes", "waiting", "lineage")
    slow = [f"experiments/_{part}.html" for part in slow_parts]
    fast = [f"experiments/_{part}.html" for part in experiments.LIVE_PARTS if part not in slow_parts]
    journals = [experiment.cursors.get(name) for name in ("journal", "rounds", "origins")]
    stamp = (experiment.revision, experiment.worker_is_down, output_stamp(experiment))
    busier = Fragments(stamp, (*fast, "_output.html"), context)
    progress = (journals, experiment.iter_in_progress, experiment.status, experiment.held, experiment.gone)
    steering = (experiment.guidance, experiment.errands, notes_stamp(experiment))
    return Fragments((progress, steering), tuple(slow), context, busier)


def _attempt(pk: int) -> Fragments:
    attempt = attempts.find(pk)
    owner = attempt.experiment or attempt.mission
    stamp = _fate(attempt) if attempt.ended_at else (owner and owner.revision, _printed(attempt))
    templates = ("attempts/_header.html", "attempts/_steps.html", "_output.html")
    return Fragments(stamp, templates, lambda: attempts.attempt_context(attempt), _ask_box(attempt))


def _verdict(pk: int) -> Fragments:
    """The parts of an ended attempt's page that can still change."""
    attempt = attempts.find(pk)
    templates = ("attempts/_header.html",)
    return Fragments(_fate(attempt), templates, lambda: attempts.attempt_context(attempt), _ask_box(attempt))


def _fate(attempt: Attempt) -> object:
    """What has become of an attempt since it ended."""
    run = attempt.experiment
    return (attempt.ended_at, attempt.state, run and (run.errands, run.is_live, run.combinations, run.iter_in_progress))


def _mission(pk: int) -> Fragments:
    found = mission.find(pk)
    parts = tuple(f"missions/_{part}.html" for part in mission.LIVE_PARTS)
    return Fragments(found.revision, parts, lambda: mission.mission_context(found), _at_work(found.attempts.all()))


def _card(pk: int) -> Fragments:
    found = card.find(pk)
    parts = tuple(f"cards/_{part}.html" for part in card.LIVE_PARTS)
    stamp = found.is_settled and (found.state, found.commit, found.reviews.count())
    change = Fragments(stamp, ("cards/_change.html",), lambda: card.change_context(found), _ask_box(found))
    busier = replace(_at_work(found.attempts.all()), busier=change)
    return Fragments(found.mission.revision, parts, lambda: card.card_context(found), busier)


def _ask_box(about: TaskCard | Attempt) -> Fragments:
    stamp = inquiries.inquiries_stamp(about)
    return Fragments(stamp, ("inquiries/_box.html",), lambda: inquiries.inquiries_context(about))


def _inbox(pk: int) -> Fragments:
    return Fragments((_all_missions(), _all_suggestions()), ("inbox/_items.html",), inbox.inbox_context)


def _fleet(pk: int) -> Fragments:
    """The Fleet page, stamped by the clock: a worker goes down, and a rest ends, with no row changing."""
    return Fragments(int(time.time()), ("fleet/_lists.html",), fleet_context)


def _at_work(of: QuerySet[Attempt]) -> Fragments:
    running = mission.in_flight(of)
    stamp = [(each.pk, each.step, each.worker, each.halt, each.charged_tokens, _printed(each)) for each in running]
    return Fragments(stamp, ("missions/_at_work.html",), lambda: mission.at_work_context(running))


def _printed(attempt: Attempt) -> object:
    return [(path.name, path.stat().st_mtime_ns) for path in attempt.folder.glob("*.std???")]


def _all_missions() -> object:
    return Mission.objects.aggregate(Count("pk"), Sum("revision"))


def _all_suggestions() -> object:
    return Suggestion.objects.aggregate(Count("pk"), Sum("revision"))


_KINDS = {
    "overview": _overview,
    "morning": _morning,
    "experiment": _experiment,
    "attempt": _attempt,
    "verdict": _verdict,
    "mission": _mission,
    "card": _card,
    "inbox": _inbox,
    "fleet": _fleet,
}
