"""Where notifications go, and what became of the latest."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from control import installation
from control.models import Delivery, Destination, Notice
from control.services import notifications
from control.web.access import SignedInRequest
from control.web.once import creates_once
from control.web.posting import posted, refusing, show_form
from control.web.settings.forms import DestinationForm
from control.web.settings.outcome import reporting


@creates_once()
def page(request: SignedInRequest) -> HttpResponse:
    form = DestinationForm(posted(request))
    if form.is_valid():
        with refusing(form):
            made = notifications.add_destination(**form.cleaned_data, by=request.user)
            messages.success(request, f"{made} is added. Send it a test.")
            return redirect("notifications")
    deliveries = Delivery.objects.select_related("notice", "destination")
    context = {
        "destinations": Destination.objects.all(),
        "kinds": Notice.Kind.choices,
        "deliveries": Paginator(deliveries, 30).get_page(request.GET.get("page")),
        "address": installation.link(""),
    }
    return show_form(request, "settings/notifications.html", form, **context)


def edit(request: SignedInRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(Destination, pk=pk)
    form = DestinationForm(posted(request), initial=model_to_dict(destination, ["name", "kinds", "digest_at"]))
    if form.is_valid():
        with refusing(form):
            changes = form.changes() | {"url": form.cleaned_data["url"] or None}
            messages.success(request, f"{notifications.change(destination, **changes, by=request.user)} is saved.")
            return redirect("notifications")
    return show_form(request, "settings/destination.html", form, destination=destination)


@require_POST
def test(request: SignedInRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(Destination, pk=pk)
    if error := notifications.send_test(destination, by=request.user):
        messages.error(request, f"{destination} didn't take the test: {error}")
    else:
        messages.success(request, f"{destination} took the test.")
    return redirect("notifications")


@require_POST
def remove(request: SignedInRequest, pk: int) -> HttpResponse:
    if destination := Destination.objects.filter(pk=pk).first():
        with reporting(request, f"{destination} is removed."):
            notifications.remove(destination, by=request.user)
    else:
        messages.info(request, "That destination has been removed already.")
    return redirect("notifications")


@require_POST
def retry(request: SignedInRequest, pk: int) -> HttpResponse:
    with reporting(request, "It will be tried again."):
        notifications.retry(get_object_or_404(Delivery, pk=pk), by=request.user)
    return redirect("notifications")
