"""Signing in and out, and joining by an invite."""

import time

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views import csrf
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST
from django.views.generic import RedirectView

from control.models import User
from control.services import accounts, audit, team
from control.web.access import SignedInRequest
from control.web.posting import posted, refusing, show_form
from control.web.settings.forms import JoinForm, LoginForm

_LINK_AT = "signed_in_by_link_at"
_LINK_PROVES_FOR = 3600


@login_not_required
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    form = LoginForm(request, posted(request))
    if entered := _enter_by_password(request, form):
        return entered
    return render(request, "accounts/sign_in.html", {"form": form}, status=403 if form.is_bound else 200)


def _enter_by_password(request: HttpRequest, form: LoginForm) -> HttpResponse | None:
    if form.is_valid():
        user = form.get_user()
        audit.record(user, "user.signed_in", user, "with a password")
        return _enter(request, user)
    if form.has_error(NON_FIELD_ERRORS, "invalid_login") and not getattr(request, "axes_locked_out", False):
        # A name that is nobody's may be a password in the wrong field, so it isn't written down.
        known = User.objects.filter(username=form.cleaned_data["username"]).first()
        if known:
            audit.record(audit.VISITOR, "user.sign_in_failed", known, f"from {request.META.get('REMOTE_ADDR')}")
    return None


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in outdates every open form. So the form that did it fails when it is sent again, which is no fault."""
    is_a_way_in = request.resolver_match is not None and request.resolver_match.view_name in ("sign-in", "join")
    if is_a_way_in and accounts.active_user(request.POST.get("username", "").strip()) == request.user:
        return _go_on(request)
    return csrf.csrf_failure(request, reason)


def locked_out(request: HttpRequest, response: HttpResponse, credentials: object = None) -> HttpResponse:
    """django-axes calls this in place of the answer to a sign-in."""
    wait = int(settings.AXES_COOLOFF_TIME.total_seconds())
    context = {"form": LoginForm(), "minutes": wait // 60}
    locked = render(request, "accounts/sign_in.html", context, status=429)
    locked["Retry-After"] = wait
    return locked


@login_not_required
@never_cache
@require_GET
def redeem(request: HttpRequest, secret: str) -> HttpResponse:
    user = accounts.redeem(secret)
    if user is None:
        return render(request, "accounts/spent.html", status=403)
    response = _enter(request, user)
    request.session[_LINK_AT] = time.time()
    return response


def came_by_link(request: HttpRequest) -> bool:
    return bool(time.time() - request.session.get(_LINK_AT, 0) < _LINK_PROVES_FOR)


def forget_link(request: HttpRequest) -> None:
    request.session.pop(_LINK_AT, None)


@login_not_required
@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Only the POST uses the invite up, so a chat program's preview of the link doesn't."""
    invite = team.open_invite(secret)
    if invite is None:
        return _join_again(request)
    form = JoinForm(posted(request))
    if form.is_valid():
        with refusing(form):
            return _enter(request, team.join(invite, form.cleaned_data["username"], form.cleaned_data["password"]))
        if team.open_invite(secret) is None:
            return _join_again(request)
    return show_form(request, "accounts/join.html", form, invite=invite)


def _join_again(request: HttpRequest) -> HttpResponse:
    """A browser drops the answer to the first of two clicks, with its session. The second signs the new account in."""
    entered = _enter_by_password(request, LoginForm(request, posted(request)))
    return entered or render(request, "accounts/spent.html", {"invite": True}, status=403)


@require_POST
def sign_out(request: SignedInRequest) -> HttpResponse:
    audit.record(request.user, "user.signed_out", request.user)
    auth.logout(request)
    return redirect("sign-in")


def _enter(request: HttpRequest, user: User) -> HttpResponse:
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    return _go_on(request)


def _go_on(request: HttpRequest) -> HttpResponse:
    page = request.GET.get("next", "")
    is_ours = page.startswith("/") and page.isprintable() and url_has_allowed_host_and_scheme(page, None)
    return redirect(page if is_ours else "overview")


routes = [
    path("sign-in/", sign_in, name="sign-in"),
    path("sign-in/<str:secret>/", redeem, name="redeem"),
    path("join/<str:secret>/", join, name="join"),
    path("sign-out/", sign_out, name="sign-out"),
    # The admin's own would pass by the throttle's page and the audit trail.
    path("admin/login/", RedirectView.as_view(pattern_name="sign-in")),
    path("admin/logout/", sign_out),
    path("admin/password_change/", RedirectView.as_view(pattern_name="account")),
    path("admin/password_change/done/", RedirectView.as_view(pattern_name="account")),
]
