"""The form that corrects a running mission's gate, setup and teardown."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from control.services import corrections, permissions
from control.web.access import SignedInRequest
from control.web.fields import SectionedForm, code
from control.web.missions import mission as mission_page
from control.web.posting import posted, refusing, show_form
from control.web.stale import EditForm


def _command(label: str, help_text: str) -> forms.CharField:
    widget = forms.Textarea({"class": "code", "rows": 2, "spellcheck": "false"})
    return forms.CharField(label=label, help_text=help_text, widget=widget, required=False)


class CorrectionForm(EditForm, SectionedForm):
    SECTIONS = {"Commands": ["gate", "gate_timeout", "setup", "setup_timeout", "teardown", "teardown_timeout"]}

    gate = _command("Gate", "Must pass before a card lands. It runs in a clean checkout of committed files.")
    gate_timeout = code("Gate's time limit")
    setup = _command("Setup", "Runs first in each checkout.")
    setup_timeout = code("Setup's time limit")
    teardown = _command("Teardown", "Runs after each use of a checkout.")
    teardown_timeout = code("Teardown's time limit")


def edit(request: SignedInRequest, pk: int) -> HttpResponse:
    permissions.require_operator(request.user)
    mission = mission_page.find(pk)
    form = CorrectionForm(posted(request), initial=mission.checks)
    if form.is_valid():
        with refusing(form):
            corrections.correct(mission, form.changes(), by=request.user)
            return redirect(mission)
    return show_form(request, "missions/edit.html", form, mission=mission)
