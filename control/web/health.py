"""/healthz, and the answer to a request that the database can't serve."""

from collections.abc import Callable
from typing import Any

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase

from control import database, statements
from control.fleet.item_guard import is_database_away
from control.fleet.stalls import watch
from control.web.origins import Application


def report() -> tuple[int, str]:
    """The status and the body of /healthz."""
    lines = [f"stalled: {stall.task.value} ({stall})\n" for stall in watch.stalls()]
    return (503, "".join(lines)) if lines else (200, "ok\n")


class HealthFirst:
    """Answers /healthz on the event loop. A locked database may be holding up every thread that serves requests."""

    def __init__(self, application: Application) -> None:
        self._application = application

    async def __call__(self, scope: dict[str, Any], receive: Application, send: Application) -> None:
        if scope["path"] != "/healthz":
            await self._application(scope, receive, send)
            return
        status, body = report()
        headers = [(b"content-type", b"text/plain"), (b"x-content-type-options", b"nosniff")]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body.encode()})


class DatabaseAwayMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        return self._get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return unavailable(request, error)


def unavailable(request: HttpRequest, error: Exception) -> HttpResponse | None:
    """A 503 that says why, if the database is away, locked or full. The asker may not be signed in."""
    if not (isinstance(error, Error) and (is_database_away(error) or statements.is_locked_out(error))):
        return None
    detail = f"Pawl can't do that just now: {database.trouble(error)}. Try again once that is mended."
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=503)
    return HttpResponse(f"{detail}\n", content_type="text/plain", status=503)
