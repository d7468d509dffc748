"""Who may reach a route. A new one is closed to visitors, and takes an operator to post to, until it is listed here."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from control.models import Role, User
from control.services import accounts, permissions
from control.web import health

_FOR_ADMINS = (
    "/admin/",
    "/settings/team/",
    "/settings/notifications/",
    "/settings/system/",
    "/api/v1/users",
    "/api/v1/invites",
    "/api/v1/tokens",
    "/api/v1/notifications/",
    "/api/v1/system/",
)
_ONES_OWN = ("/sign-in/", "/sign-out/", "/join/", "/seen/", "/settings/account/", "/api/v1/me/")
# Where a command that calls the API in its own process puts its user. No header can set it: their keys begin HTTP_.
CALLER = "pawl.caller"


class SignedInRequest(HttpRequest):
    """A request that has got past AccessMiddleware."""

    user: User


def role_needed(method: str, path: str) -> Role:
    """The least role for a request. The services check too, but only after a bad body or a missing row is refused."""
    if path.startswith(_FOR_ADMINS):
        return Role.ADMIN
    return Role.VIEWER if method in ("GET", "HEAD", "OPTIONS") or path.startswith(_ONES_OWN) else Role.OPERATOR


class AccessMiddleware(LoginRequiredMiddleware):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        try:
            return self._admit(request)
        except Error as error:
            if answer := health.unavailable(request, error):
                return answer
            raise

    def _admit(self, request: HttpRequest) -> HttpResponse | None:
        authorization = request.headers.get("Authorization", "")
        if CALLER in request.META or authorization.lower().startswith("bearer"):
            request.user = request.META.get(CALLER) or accounts.bearer(authorization) or AnonymousUser()
            request._dont_enforce_csrf_checks = True  # type: ignore[attr-defined]  # no cookie is being relied on
        if not isinstance(request.user, User):
            return self._turn_away(request)
        try:
            permissions.require(request.user, role_needed(request.method or "", request.path))
        except PermissionDenied as error:
            if request.path.startswith("/api/"):
                return JsonResponse({"detail": str(error)}, status=403)
            raise
        return None

    def _turn_away(self, request: HttpRequest) -> HttpResponse | None:
        """Refuse a visitor the API and the admins' pages. Others go on to `process_view`, which knows the open ones."""
        if request.path.startswith(("/api/", "/metrics")):
            detail = "Sign in, or send Authorization: Bearer TOKEN. `pawl token add NAME` prints one."
            return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
        return _to_sign_in(request) if request.path.startswith(_FOR_ADMINS) else None

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., HttpResponseBase]) -> Any:
        return _to_sign_in(request)


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    if request.htmx:  # type: ignore[attr-defined]
        return HttpResponseClientRedirect(reverse("sign-in"))
    page = request.get_full_path() if request.method == "GET" else "/"
    return redirect(reverse("sign-in") + (f"?{urlencode({'next': page}, safe='/')}" if page != "/" else ""))
