"""Signing in and out."""

from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST
from django.views.generic import RedirectView

from control.services import accounts


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/sign_in.html")


@login_not_required
@never_cache
@require_GET
def redeem(request: HttpRequest, secret: str) -> HttpResponse:
    user = accounts.redeem(secret)
    if user is None:
        return render(request, "accounts/sign_in.html", {"spent": True}, status=403)
    auth.login(request, user)
    page = request.GET.get("next", "")
    return redirect(page if page.startswith("/") and url_has_allowed_host_and_scheme(page, None) else "overview")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


routes = [
    path("sign-in/", sign_in, name="sign-in"),
    path("sign-in/<str:secret>/", redeem, name="redeem"),
    path("sign-out/", sign_out, name="sign-out"),
    path("admin/login/", RedirectView.as_view(pattern_name="sign-in")),
]
