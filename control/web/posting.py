"""Taking a posted form. The services judge its values, so a page and the API can't disagree."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from control.web.stale import StaleSaveError
from runs.errors import ConfigError, PawlError, explain


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def refusing(form: forms.Form, fields: Mapping[str, str] = {}, *, otherwise: str = "") -> Iterator[None]:
    """Shows a service's refusal beside the field that caused it. `fields` gives those not named like their key."""
    try:
        yield
    except StaleSaveError:
        pass  # the form has its errors
    except (PawlError, OSError) as error:
        if isinstance(error, ConfigError) and (field := _field_of(error.key, form, fields)):
            form.add_error(field, error.cause)
        else:
            form.add_error(otherwise if otherwise in form.fields else None, explain(error))


def _field_of(key: str, form: forms.Form, fields: Mapping[str, str]) -> str | None:
    """The field of this key. An error about a whole table goes to the first of its fields that is filled in."""
    if key in fields:
        return fields[key]
    if within := [field for dotted, field in fields.items() if dotted.startswith(f"{key}.")]:
        return next((field for field in within if form[field].data), within[0])
    return next((part for part in key.split(".") if part in form.fields), None)


def show_form(request: HttpRequest, template: str, form: forms.Form, **context: Any) -> HttpResponse:
    """A form that comes back after a POST was refused."""
    return render(request, template, {"form": form, **context}, status=422 if form.is_bound else 200)
