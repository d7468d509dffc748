"""What each socket shows. A topic's fragments are its whole state, so any one message makes up for all missed ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Sum
from django.template.loader import render_to_string

from control.models import Project
from control.web import attempts, experiments, overview
from control.web.output import output_stamp


@dataclass(frozen=True)
class Look:
    stamp: object  # cheap to get, and different whenever the fragments would be
    templates: tuple[str, ...]
    context: Callable[[], dict[str, Any]]

    def render(self) -> dict[str, str]:
        context = self.context()
        return {name: render_to_string(name, context) for name in self.templates}


@dataclass(frozen=True)
class Topic:
    kind: str
    pk: int = 0

    @property
    def group(self) -> str:
        return f"{self.kind}.{self.pk}"

    def look(self) -> Look:
        """Raises Http404 if there is no such thing."""
        return _KINDS[self.kind](self.pk)


def _overview(pk: int) -> Look:
    stamp = Project.objects.aggregate(Count("pk"), Sum("experiments__revision"))
    return Look(stamp, ("overview/_lists.html",), overview.overview_context)


def _experiment(pk: int) -> Look:
    experiment = experiments.find(pk)
    parts = (f"experiments/_{part}.html" for part in experiments.LIVE_PARTS)
    stamp = (experiment.revision, output_stamp(experiment))
    return Look(stamp, (*parts, "_output.html"), lambda: experiments.experiment_context(experiment))


def _attempt(pk: int) -> Look:
    attempt = attempts.find(pk)
    stamp = attempt.ended_at or (attempt.experiment.revision, output_stamp(attempt.experiment))
    templates = ("attempts/_header.html", "attempts/_steps.html", "_output.html")
    return Look(stamp, templates, lambda: attempts.attempt_context(attempt))


_KINDS = {"overview": _overview, "experiment": _experiment, "attempt": _attempt}
