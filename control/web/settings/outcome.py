"""Telling someone, on the next page, how a button's action went."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest

from runs.errors import PawlError, explain


@contextmanager
def reporting(request: HttpRequest, success: str = "") -> Iterator[None]:
    try:
        yield
    except (PawlError, OSError) as error:
        messages.error(request, explain(error))
    else:
        messages.success(request, success)
