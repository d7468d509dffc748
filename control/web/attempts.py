"""The Attempt page."""

from collections.abc import Collection
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from control.fleet import leftovers
from control.models import Attempt
from control.services import missions
from control.web import reviews
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.inquiries import inquiries_context
from control.web.output import CHECKS, streams, tails
from control.web.steps import steps_of
from runs.agents.transcript import read_transcript
from runs.attempt.agent import AgentNote
from runs.files.text import excerpt

_TABS = {
    "diff": "Diff",
    "step": "Its own step",
    "output": "Transcript",
    "checks": "Gate and scorer",
    "prompt": "Prompt",
    "files": "Files",
}
_OFFSPRING = 10
_SHOWN = 100_000
_ENTRIES = 100
_BLOCKS = 20  # of plain text


def find(pk: int) -> Attempt:
    return get_object_or_404(
        Attempt.objects.select_related("experiment__project", "mission", "card").defer("mission__source"), pk=pk
    )


def attempt_context(attempt: Attempt) -> dict[str, Any]:
    return {
        "attempt": attempt,
        "experiment": attempt.experiment,
        "steps": steps_of(attempt),
        "remarks": attempt.events.filter(kind__in=["note", "warning"]),
        "output": tails(attempt.folder),
        "offspring": _offspring(attempt),
    }


def _offspring(attempt: Attempt) -> list[Attempt]:
    """The latest attempts that built on this one, or measured it again."""
    if not attempt.experiment:
        return []
    later = attempt.experiment.attempts.derived().filter(number__gt=attempt.number)
    origins = later.values_list("number", "parent_iter", "includes")
    numbers = [number for number, parent, includes in origins if attempt.number in (parent, *includes)]
    return list(later.filter(number__in=numbers[-_OFFSPRING:]))


def _tabs(attempt: Attempt, files: Collection[str]) -> dict[str, str]:
    """The parts that this attempt has. A combination runs no agent."""
    absent = {"output", "prompt"} if attempt.includes else set()
    if reviews.STEP_DIFF not in files:
        absent.add("step")
    return {key: title for key, title in _TABS.items() if key not in absent}


def attempt(request: SignedInRequest, pk: int) -> HttpResponse:
    attempt = find(pk)
    tab = request.GET.get("tab", "")
    files = attempt.files()
    tabs = _tabs(attempt, files)
    if tab not in tabs:
        tab = "diff" if attempt.diff_lines else next(key for key in ("output", "checks") if key in tabs)
    own = {"mission": attempt.mission_id, "card": attempt.card_id} if attempt.mission_id else {}
    siblings = Attempt.objects.filter(**own or {"experiment": attempt.experiment_id}).order_by("number").only("pk")
    context = attempt_context(attempt) | {
        "tabs": tabs,
        "tab": tab,
        "pruned_on": leftovers.pruned_on(attempt.folder) if leftovers.NOTE in files else "",
        "previous": siblings.filter(number__lt=attempt.number).last(),
        "next": siblings.filter(number__gt=attempt.number).first(),
    }
    if tab == "diff":
        context |= reviews.of_attempt(attempt)
    elif tab == "step":
        context |= reviews.of_step(attempt)
    elif tab == "prompt" and "prompt.md" in files:
        context["prompt"] = excerpt(files["prompt.md"], 10 * _SHOWN)
    elif tab == "files":
        context["files"] = {name: path.stat().st_size for name, path in files.items()}
    elif tab == "output" and "agent.stdout" in files and (attempt.outcome or "page" in request.GET):
        note = attempt.agent_note or AgentNote()
        entries = read_transcript(files["agent.stdout"], note.reader())
        context["transcript"] = Paginator(entries, _ENTRIES if note.format else _BLOCKS).get_page(
            request.GET.get("page")
        )
        context["streams"] = [
            stream for stream in streams(attempt.folder, ["agent"], _SHOWN) if "stderr" in stream.name
        ]
    else:
        context["streams"] = streams(attempt.folder, ["agent"] if tab == "output" else CHECKS, _SHOWN)
    follows = bool(attempt.includes) if tab == "checks" else tab == "output" and "transcript" not in context
    context["shows_live_output"] = follows and not attempt.outcome
    return render(request, "attempts/page.html", context | inquiries_context(attempt))


@require_POST
def stop(request: SignedInRequest, pk: int) -> HttpResponse:
    return perform(request, lambda: missions.stop_attempt(find(pk), by=request.user))
