"""Who is on the team: invites, roles, and taking access away."""

from datetime import timedelta

from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils import timezone

from control.models import Invite, Role, User
from control.models.accounts import digest
from control.services import accounts, audit, fields, permissions
from runs.errors import ConfigError, ConflictError

INVITE_LIFE = timedelta(days=7)


@transaction.atomic
def invite(role: str, note: str, *, by: User) -> tuple[Invite, str]:
    """The row, and the path of its link, which is never to be had again."""
    permissions.require_admin(by)
    secret = accounts.new_secret()
    made = by.invites.create(
        role=_role(role),
        note=fields.label(note, "note"),
        digest=digest(secret),
        expires_at=timezone.now() + INVITE_LIFE,
    )
    audit.record(by, "invite.added", made, f"{made.role} {made.note}".strip())
    return made, reverse("join", args=[secret])


@transaction.atomic
def revoke_invite(invite: Invite, *, by: User) -> None:
    permissions.require_admin(by)
    if not Invite.objects.filter(pk=invite.pk).delete()[0]:
        raise ConflictError("That invite has been used or revoked already.")
    audit.record(by, "invite.revoked", invite, invite.note)


def open_invite(secret: str) -> Invite | None:
    """An invite is worth no more than its maker: it lapses when they stop being an admin."""
    invites = Invite.objects.open_at(timezone.now()).filter(created_by__is_active=True, created_by__role=Role.ADMIN)
    return invites.filter(digest=digest(secret)).first()


def join(invite: Invite, name: str, password: str) -> User:
    user = User(username=accounts.valid_name(User.normalize_username(name)), role=invite.role)
    taken = ConfigError(f"There is a {name} on the team already. Choose another name.", "username")
    if accounts.namesakes(name):
        raise taken
    user.set_password(accounts.valid_password(password, user))  # slow on purpose, so outside the transaction
    try:
        with transaction.atomic():
            User.objects.select_for_update(no_key=True).order_by("pk").first()  # so that guests join one at a time
            if not Invite.objects.filter(pk=invite.pk).delete()[0]:
                raise ConflictError("This invite has just been used. Ask an admin for another.")
            if accounts.namesakes(name):
                raise taken
            user.save()
            audit.record(user, "user.joined", user, f"as {user.role}, by {invite} of {invite.created_by}")
    except IntegrityError:
        raise taken from None
    return user


@transaction.atomic
def change(user: User, *, by: User, role: str | None = None, is_active: bool | None = None) -> User:
    """Deactivating someone also ends their password, sessions, links and tokens: none comes back with them."""
    permissions.require_admin(by)
    # Read again under a lock, or two admins could demote each other at once and leave none.
    fresh = {u.pk: u for u in User.objects.select_for_update().filter(pk__in=[user.pk, by.pk]).order_by("pk")}
    permissions.require_admin(fresh[by.pk])
    user = fresh[user.pk]
    role = user.role if role is None else _role(role)
    is_active = user.is_active if is_active is None else is_active
    if user == by and (role, is_active) != (user.role, user.is_active):
        raise ConflictError("You can't demote or deactivate yourself, so that there is always an admin. Ask another.")
    if role != user.role:
        audit.record(by, "user.changed", user, f"from {user.role} to {role}")
    if is_active != user.is_active:
        audit.record(by, "user.reactivated" if is_active else "user.deactivated", user)
    if not is_active:
        user.set_unusable_password()
        user.tokens.all().delete()
    user.role = role
    user.is_active = is_active
    user.save()
    if not user.holds(Role.ADMIN):
        user.invites.all().delete()
    return user


@transaction.atomic
def sign_in_link(user: User, *, by: User) -> str:
    """For someone who has lost their password. It lands on the page that sets one."""
    permissions.require_admin(by)
    if not user.is_active:
        raise ConflictError(f"{user} is deactivated. Reactivate them first.")
    audit.record(by, "user.link_issued", user)
    return accounts.sign_in_path(user, reverse("account"))


def _role(name: str) -> str:
    if name not in Role.values:
        raise ConfigError(f"Choose one of {', '.join(Role.values)}.", "role")
    return str(name)
