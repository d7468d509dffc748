"""The machine: its health, its disk, and how long leftovers are kept."""

from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from control.models import ItemFailure, Retention
from control.services import disk, health, retention
from control.web.access import SignedInRequest
from control.web.posting import posted, refusing, show_form
from control.web.settings.forms import RetentionForm


def page(request: SignedInRequest) -> HttpResponse:
    policy = Retention.current()
    form = RetentionForm(posted(request), initial=model_to_dict(policy))
    if form.is_valid():
        with refusing(form):
            retention.set_policy(**form.cleaned_data, by=request.user)
            messages.success(request, "Retention is saved.")
            return redirect("system")
    return show_form(
        request,
        "settings/system.html",
        form,
        policy=policy,
        disk=disk.usage(),
        checks=health.everything(),
        failures=ItemFailure.objects.of_the_system(timezone.now()),
    )


@require_POST
def sweep(request: SignedInRequest) -> HttpResponse:
    swept = retention.sweep_now(by=request.user)
    messages.success(request, f"Deleted {swept}.")
    for problem in swept.problems:
        messages.error(request, problem)
    return redirect("system")
