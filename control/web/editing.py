"""The page that edits an experiment's two files."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from control.services import editing, permissions
from control.web import experiments
from control.web.access import SignedInRequest
from runs.errors import ConfigError, ConflictError, PawlError, explain


def _file(label: str, help_text: str) -> forms.CharField:
    widget = forms.Textarea({"class": "code", "rows": 30, "spellcheck": "false"})
    return forms.CharField(label=label, help_text=help_text, widget=widget, strip=False)


class FilesForm(forms.Form):
    config = _file("config.toml", "Read when a run starts or resumes.")
    program = _file("program.md", "Opens every prompt, from the next attempt on.")
    version = forms.CharField(widget=forms.HiddenInput, required=False)


def edit(request: SignedInRequest, pk: int) -> HttpResponse:
    permissions.require_operator(request.user)
    experiment = experiments.find(pk)
    try:
        now = editing.read(experiment, by=request.user)
    except (PawlError, OSError) as error:
        return render(request, "experiments/edit.html", {"experiment": experiment, "problem": explain(error)})
    initial = {"config": now.config, "program": now.program, "version": now.version}
    form = FilesForm(request.POST.dict() if request.method == "POST" else None, initial=initial)
    context = {"experiment": experiment, "form": form}
    if form.is_valid():
        try:
            editing.write(experiment, **form.cleaned_data, by=request.user)
            return redirect(experiment)
        except ConflictError:
            form.data = {**form.data, "version": now.version}
            context["theirs"] = now
        except ConfigError as error:
            form.add_error("program" if error.key == "program" else "config", error.without_source)
        except (PawlError, OSError) as error:
            form.add_error(None, explain(error))
    return render(request, "experiments/edit.html", context, status=422 if form.is_bound else 200)


routes = [path("<int:pk>/edit/", edit, name="edit-experiment")]
