"""Waking the engine after a request that may have made work due."""

from collections.abc import Callable

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from control.fleet.wakeup import wakeup


class WakeEngineMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self._get_response(request)
        if request.method not in ("GET", "HEAD", "OPTIONS"):
            wakeup.set()
        return response
