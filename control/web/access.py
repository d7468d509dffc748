"""Every route needs a sign-in or a token, unless its view says that it doesn't."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, resolve_url
from django_htmx.http import HttpResponseClientRedirect

from control.models import User
from control.services import accounts, audit


class Request(HttpRequest):
    """A request that has got past AccessMiddleware."""

    user: User


class AccessMiddleware(LoginRequiredMiddleware):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        authorization = request.headers.get("Authorization", "")
        if authorization.lower().startswith("bearer"):
            request.user = accounts.bearer(authorization) or AnonymousUser()
            request._dont_enforce_csrf_checks = True  # type: ignore[attr-defined]  # no cookie is being relied on
        if not request.path.startswith("/api/"):
            return None
        if not isinstance(request.user, User):
            detail = "Sign in, or send Authorization: Bearer TOKEN. `pawl token add NAME` prints one."
            return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
        try:
            if request.method not in ("GET", "HEAD", "OPTIONS"):  # the services check too, but after the body's errors
                audit.require_operator(request.user)
        except PermissionDenied as error:
            return JsonResponse({"detail": str(error)}, status=403)
        return None

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., HttpResponseBase]) -> Any:
        return HttpResponseClientRedirect(resolve_url("sign-in")) if request.htmx else redirect("sign-in")  # type: ignore[attr-defined]
