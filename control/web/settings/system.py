"""The machine: its health, its disk, and how long leftovers are kept."""

from django.contrib import messages
from django.db import transaction
from django.forms import model_to_dict
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from control.models import ItemFailure, Retention
from control.services import disk, health, retention
from control.web.access import SignedInRequest
from control.web.posting import posted, refusing, show_form
from control.web.settings.forms import RetentionForm


def page(request: SignedInRequest) -> HttpResponse:
    form = _form(posted(request))
    if _save(request, form):
        return redirect("system")
    return _show(request, form)


@require_POST
def sweep(request: SignedInRequest) -> HttpResponse:
    """Sweep by the days that are typed, if any were sent."""
    form = _form(request.POST)
    if any(name in request.POST for name in form.fields) and not _save(request, form):
        return _show(request, form)
    swept = retention.sweep_now(by=request.user)
    messages.success(request, f"Deleted {swept}.")
    for problem in swept.problems:
        messages.error(request, problem)
    return redirect("system")


def _form(data: QueryDict | None) -> RetentionForm:
    return RetentionForm(data, initial=model_to_dict(Retention.current()))


def _save(request: SignedInRequest, form: RetentionForm) -> bool:
    """Save what this person has changed, and say whether the form was good."""
    if form.is_valid():
        with refusing(form), transaction.atomic():
            if form.changes(model_to_dict(Retention.objects.select_for_update().get())):
                retention.set_policy(**form.cleaned_data, by=request.user)
            messages.success(request, "Retention is saved.")
    return form.is_valid()


def _show(request: SignedInRequest, form: RetentionForm) -> HttpResponse:
    return show_form(
        request,
        "settings/system.html",
        form,
        policy=Retention.current(),
        disk=disk.usage(),
        checks=health.everything(),
        failures=ItemFailure.objects.of_the_system(timezone.now()),
    )
