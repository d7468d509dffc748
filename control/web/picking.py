"""The page on which people tick the kept changes that they want."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_POST

from control.models import Experiment
from control.services import picking, receipts
from control.services.picking import Picking
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.experiments import find
from runs.errors import ConfigError, PawlError, explain
from runs.experiment.results.kept import Kept
from runs.files.text import printable


@dataclass(frozen=True)
class ChangeRow:
    change: Kept
    is_ticked: bool
    worth: str = ""
    share: str = ""
    remark: str = ""


def page(request: SignedInRequest, pk: int) -> HttpResponse:
    experiment = find(pk)
    try:
        context = _context(experiment)
    except (PawlError, OSError) as error:
        context = {"problem": printable(explain(error))}
    return render(request, "experiments/picking.html", {"experiment": experiment, **context})


def _context(experiment: Experiment) -> dict[str, Any]:
    found = picking.of(experiment)
    receipt = receipts.of(experiment.folder, experiment.repository.root)
    changes = sorted((*receipt.kept, *receipt.not_credited), key=lambda change: change.iter)
    return {"picking": found, "job": found.job, "rows": [_row(change, found) for change in changes]}


def _row(change: Kept, found: Picking) -> ChangeRow:
    is_ticked = change.iter in _ticked(found)
    ablation = None if found.is_stale else found.ablation
    own = next((each for each in ablation.changes if each.iter == change.iter), None) if ablation else None
    if ablation is None or own is None:
        return ChangeRow(change, is_ticked)
    return ChangeRow(change, is_ticked, own.worth, own.words(ablation.whole.unit), ablation.remark_on(own))


def _ticked(found: Picking) -> list[int]:
    """The latest choice: a person's, or the ablation's."""
    if found.job and found.job.kind == "pick":
        return found.job.numbers
    if found.ablation and not found.is_stale:
        picked_at = found.picked and found.picked.started_at
        if not picked_at or picked_at < found.ablation.whole.measured_at:
            return found.ablation.proposed
    return found.picked_numbers


@require_POST
def pick(request: SignedInRequest, pk: int) -> HttpResponse:
    experiment = find(pk)
    return perform(request, lambda: picking.pick(experiment, _numbers(request.POST), by=request.user))


@require_POST
def ablate(request: SignedInRequest, pk: int) -> HttpResponse:
    experiment = find(pk)
    return perform(request, lambda: picking.ablate(experiment, by=request.user))


def _numbers(sent: QueryDict) -> list[int]:
    numbers = sent.getlist("numbers")
    if not all(number.isdecimal() and len(number) <= 18 for number in numbers):
        raise ConfigError("That is not an attempt's number. Load the page again.", "numbers")
    return list(map(int, numbers))


routes = [
    path("<int:pk>/picking/", page, name="picking"),
    path("<int:pk>/pick/", pick, name="pick"),
    path("<int:pk>/ablate/", ablate, name="ablate"),
]
