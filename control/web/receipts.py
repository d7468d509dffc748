"""An experiment's receipt."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from control.models import Experiment
from control.web.access import Request
from runs.errors import PawlError, explain
from runs.experiment.receipt import make_receipt
from runs.files import lock
from runs.files.text import printable


def receipt(request: Request, pk: int) -> HttpResponse:
    experiment = get_object_or_404(Experiment.objects.select_related("project"), pk=pk)
    context: dict[str, object] = {"experiment": experiment}
    try:
        # Asked first: a measurement that ends in between is then shown, and not missed.
        context["is_measuring"] = lock.is_held(experiment.folder.measuring)
        context["receipt"] = found = make_receipt(experiment.folder)
    except (PawlError, OSError) as error:
        context["problem"] = printable(explain(error))
    else:
        pks = dict(experiment.attempts.filter(outcome="merged").values_list("number", "pk"))
        context["kept"] = [(kept, pks.get(kept.iter)) for kept in found.kept]
    return render(request, "experiments/receipt.html", context)
