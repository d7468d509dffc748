"""The Team page: people, invites and everyone's tokens."""

from collections.abc import Mapping

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from control import installation
from control.models import Invite, User
from control.services import accounts, team
from control.web.access import SignedInRequest
from control.web.once import creates_once
from control.web.posting import refusing
from control.web.settings.forms import InviteForm, RoleForm
from control.web.settings.outcome import made_already, reporting


def page(request: SignedInRequest) -> HttpResponse:
    return _show(request)


@require_POST
@never_cache
@creates_once(again=made_already("invite", "team", "revoke it and make another"))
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
    if still_open := Invite.objects.filter(pk=pk).first():
        with reporting(request, "The invite is revoked."):
            team.revoke_invite(still_open, by=request.user)
    else:
        messages.info(request, "That invite has been used or revoked already.")
    return redirect("team")


@require_POST
def change(request: SignedInRequest, pk: int) -> HttpResponse:
    """Set someone's role, or deactivate or reactivate them."""
    is_active = {"yes": True, "no": False}.get(request.POST.get("active", ""))
    user = get_object_or_404(User, pk=pk)
    role = None
    if "role" in request.POST:
        form = RoleForm(request.POST, user)
        if not form.is_valid() and form.conflicts:
            return _show(request, 422, refused={pk: form})
        role = None if form.untouched else request.POST.get("role")
    with reporting(request):
        user = team.change(user, role=role, is_active=is_active, by=request.user)
        messages.success(request, f"{user} has the {user.role} role." if user.is_active else f"{user} is deactivated.")
    return redirect("team")


@require_POST
@never_cache
@creates_once(again=made_already("sign-in link", "team", "make another"))
def sign_in_link(request: SignedInRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    with reporting(request):
        link = installation.link(team.sign_in_link(user, by=request.user))
        words = f"This link signs {user} in once, within a day, and lets them set a new password."
        return _show(request, secret=link, secret_words=words)
    return redirect("team")


@require_POST
def revoke_token(request: SignedInRequest, pk: int) -> HttpResponse:
    if token := accounts.api_tokens().filter(pk=pk).first():
        accounts.revoke_token(token, request.user)
    messages.success(request, "The token is revoked.")
    return redirect("team")


def _show(
    request: SignedInRequest, status: int = 200, refused: Mapping[int, RoleForm] = {}, **news: object
) -> HttpResponse:
    people = User.objects.order_by("-is_active", "username")
    invites = Invite.objects.open_at(timezone.now()).select_related("created_by")
    context = {
        "people": [(person, refused.get(person.pk) or RoleForm(None, person)) for person in people],
        "invites": invites,
        "inviters": {invite.created_by_id for invite in invites},
        "tokens": accounts.api_tokens(),
        "form": InviteForm(),
    }
    return render(request, "settings/team.html", context | news, status=status)
