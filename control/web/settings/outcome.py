"""Telling someone, on the next page, how a button's action went."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from runs.errors import PawlError, explain


@contextmanager
def reporting(request: HttpRequest, success: str = "") -> Iterator[None]:
    try:
        yield
    except (PawlError, OSError) as error:
        messages.error(request, explain(error))
    else:
        messages.success(request, success)


def made_already(what: str, page: str, remedy: str) -> Callable[..., HttpResponse]:
    """The view that answers a repeat of a form whose answer was a secret."""

    def again(request: HttpRequest, **_: object) -> HttpResponse:
        messages.info(request, f"That {what} is made already, and is shown only once. If you have no copy, {remedy}.")
        return redirect(page)

    return again
