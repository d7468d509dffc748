"""One's own password and API tokens."""

from django.contrib import auth, messages
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from control.services import accounts
from control.web.access import SignedInRequest
from control.web.accounts import came_by_link, forget_link
from control.web.once import creates_once
from control.web.posting import refusing
from control.web.settings.forms import PasswordForm, TokenForm
from control.web.settings.outcome import made_already


def page(request: SignedInRequest) -> HttpResponse:
    return _show(request)


@require_POST
@creates_once()
def set_password(request: SignedInRequest) -> HttpResponse:
    form = _password_form(request, request.POST)
    if form.is_valid():
        with refusing(form):
            password = form.cleaned_data["password"]
            current = form.cleaned_data.get("current", "")
            accounts.change_password(request.user, password, current, came_by_link=came_by_link(request))
            auth.update_session_auth_hash(request, request.user)
            forget_link(request)
            messages.success(request, "Your password is set, and your other sessions are signed out.")
            return redirect("account")
    return _show(request, 422, password_form=form)


@require_POST
@never_cache
@creates_once(again=made_already("token", "account", "revoke it and make another"))
def add_token(request: SignedInRequest) -> HttpResponse:
    form = TokenForm(request.POST)
    if form.is_valid():
        with refusing(form):
            return _show(request, secret=accounts.add_own_token(request.user, form.cleaned_data["name"])[1])
    return _show(request, 422, token_form=form)


@require_POST
def revoke_token(request: SignedInRequest, pk: int) -> HttpResponse:
    if token := accounts.api_tokens().filter(pk=pk).first():
        if token.user != request.user:
            raise Http404
        accounts.revoke_token(token, request.user)
    messages.success(request, "The token is revoked.")
    return redirect("account")


def _password_form(request: SignedInRequest, data: QueryDict | None = None) -> PasswordForm:
    return PasswordForm(data, asks_current=request.user.has_usable_password() and not came_by_link(request))


def _show(request: SignedInRequest, status: int = 200, **news: object) -> HttpResponse:
    tokens = accounts.api_tokens().filter(user=request.user)
    context = {"password_form": _password_form(request), "token_form": TokenForm(), "tokens": tokens}
    return render(request, "settings/account.html", context | news, status=status)
