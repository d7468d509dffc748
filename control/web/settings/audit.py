"""The audit trail."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from control.models import AuditEntry
from control.web.access import SignedInRequest


def page(request: SignedInRequest) -> HttpResponse:
    asked = {name: request.GET.get(name, "") for name in ("q", "actor", "action")}
    everything = AuditEntry.objects.all()
    context = {
        "asked": asked,
        "entries": Paginator(everything.search(**asked), 100).get_page(request.GET.get("page")),
        "actors": everything.order_by("actor").values_list("actor", flat=True).distinct(),
        "actions": everything.order_by("action").values_list("action", flat=True).distinct(),
    }
    return render(request, "settings/audit.html", context)
