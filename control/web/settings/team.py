"""The Team page: people, invites and everyone's tokens."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from control import installation
from control.models import Invite, Role, User
from control.services import accounts, team
from control.web.access import SignedInRequest
from control.web.posting import refusing
from control.web.settings.forms import InviteForm
from control.web.settings.outcome import reporting


def page(request: SignedInRequest) -> HttpResponse:
    return _show(request)


@require_POST
@never_cache
def invite(request: SignedInRequest) -> HttpResponse:
    form = InviteForm(request.POST)
    if form.is_valid():
        with refusing(form):
            made, path = team.invite(form.cleaned_data["role"], form.cleaned_data["note"], by=request.user)
            words = f"This link makes one {made.role} account, within 7 days."
            return _show(request, secret=installation.link(path), secret_words=words)
    return _show(request, 422, form=form)


@require_POST
def revoke_invite(request: SignedInRequest, pk: int) -> HttpResponse:
    with reporting(request, "The invite is revoked."):
        team.revoke_invite(get_object_or_404(Invite, pk=pk), by=request.user)
    return redirect("team")


@require_POST
def change(request: SignedInRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    is_active = {"yes": True, "no": False}.get(request.POST.get("active", ""))
    with reporting(request):
        user = team.change(user, role=request.POST.get("role"), is_active=is_active, by=request.user)
        messages.success(request, f"{user} has the {user.role} role." if user.is_active else f"{user} is deactivated.")
    return redirect("team")


@require_POST
@never_cache
def sign_in_link(request: SignedInRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    with reporting(request):
        link = installation.link(team.sign_in_link(user, by=request.user))
        words = f"This link signs {user} in once, within a day, and lets them set a new password."
        return _show(request, secret=link, secret_words=words)
    return redirect("team")


@require_POST
def revoke_token(request: SignedInRequest, pk: int) -> HttpResponse:
    accounts.revoke_token(get_object_or_404(accounts.api_tokens(), pk=pk), request.user)
    messages.success(request, "The token is revoked.")
    return redirect("team")


def _show(request: SignedInRequest, status: int = 200, **news: object) -> HttpResponse:
    context = {
        "people": User.objects.order_by("-is_active", "username"),
        "roles": Role.choices,
        "invites": Invite.objects.open_at(timezone.now()).select_related("created_by"),
        "tokens": accounts.api_tokens(),
        "form": InviteForm(),
    }
    return render(request, "settings/team.html", context | news, status=status)
