"""An experiment's receipt."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from control.models import Experiment
from control.services import receipts
from control.web.access import SignedInRequest
from control.web.watches import watches_context
from runs.errors import PawlError, explain
from runs.files import lock
from runs.files.text import printable


def receipt(request: SignedInRequest, pk: int) -> HttpResponse:
    experiment = get_object_or_404(Experiment.objects.select_related("project"), pk=pk)
    context: dict[str, object] = {"experiment": experiment}
    try:
        # Asked first: a measurement that ends in between is then shown, and not missed.
        context["is_measuring"] = lock.is_held(experiment.folder.measuring)
        context |= watches_context(experiment)
        context["receipt"] = receipts.of(experiment.folder, experiment.repository.root)
    except (PawlError, OSError) as error:
        context["problem"] = printable(explain(error))
    return render(request, "experiments/receipt.html", context)
