"""How someone proves who they are: sign-in links, passwords and API tokens."""

import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from urllib.parse import urlencode

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import OperationalError, transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from control import statements
from control.models import Role, Token, User
from control.models.accounts import digest
from control.services import audit, fields, permissions
from runs.errors import ConfigError, PawlError
from runs.files.text import printable

LINK_LIFE = timedelta(hours=24)


def namesakes(name: str) -> list[User]:
    """Those who have this name, in capitals or not. Only accounts from earlier releases can be several."""
    wanted = _folded(name)  # here, since SQLite knows the capitals of ASCII alone
    return [user for user in User.objects.order_by("pk") if _folded(user.username) == wanted]


def active_user(name: str) -> User | None:
    """Who signs in under this name."""
    return _meant_by(name, [user for user in namesakes(name) if user.is_active])


def _meant_by(name: str, users: list[User]) -> User | None:
    """The only one of these namesakes, or else the one who is spelled just so."""
    return users[0] if len(users) == 1 else next((user for user in users if user.username == name), None)


def _folded(name: str) -> str:
    return User.normalize_username(name).casefold()


@transaction.atomic
def add_user(name: str, role: str | None) -> User:
    users = namesakes(valid_name(name))
    user = _meant_by(name, users)
    if users and user is None:
        raise ConfigError(f"{name} could be {' or '.join(map(str, users))}. Spell it as one of them.", "username")
    return _admit(user, name, role)


def _admit(user: User | None, name: str, role: str | None) -> User:
    action = "user.changed" if user else "user.added"
    if user is None:
        user = User(username=name)
        user.set_unusable_password()
    elif role in (None, user.role) and user.is_active:
        return user
    user.role = role or user.role
    user.is_active = True
    user.save()
    audit.record(audit.COMMAND_LINE, action, user, str(user.role))
    return user


def valid_name(name: str) -> str:
    try:
        return str(User._meta.get_field("username").clean(name, None))
    except ValidationError:
        rule = "Use up to 150 letters, digits and @ . + - _"
        raise ConfigError(f"{name[:200]!r} can't be a user's name. {rule}", "username") from None


@transaction.atomic
def owner() -> User:
    """The account of whoever starts the server. It takes this very spelling, so that no `Owner` is made an admin."""
    return _admit(User.objects.filter(username="owner").first(), "owner", Role.ADMIN)


def sign_in_path(user: User, page: str = "") -> str:
    secret = _issue(user, Token.Kind.SIGN_IN, timezone.now() + LINK_LIFE)[1]
    return reverse("redeem", args=[secret]) + (f"?{urlencode({'next': page}, safe='/')}" if page else "")


@transaction.atomic
def redeem(secret: str) -> User | None:
    token = Token.objects.opened_by(secret, timezone.now()).filter(kind=Token.Kind.SIGN_IN).first()
    if token is None or not token.delete()[0]:
        return None
    audit.record(token.user, "user.signed_in", token.user, "with a link")
    return token.user


def change_password(user: User, password: str, current: str, *, came_by_link: bool = False) -> None:
    """One's own. It ends every session, and the caller renews its own. A fresh link stands in for a forgotten one."""
    permissions.require(user, Role.VIEWER)
    if user.has_usable_password() and not came_by_link and not user.check_password(printable(current)):
        raise ConfigError("That is not your password. If you forgot it, ask an admin for a sign-in link.", "current")
    user.set_password(valid_password(password, user))
    with transaction.atomic():
        user.save(update_fields=["password"])
        audit.record(user, "user.password_set", user)


def valid_password(password: str, user: User) -> str:
    if printable(password) != password or len(password) > 1000:
        raise ConfigError("Use up to 1,000 printable characters.", "password")
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise ConfigError(" ".join(error.messages), "password") from None
    return password


@transaction.atomic
def add_token(name: str, purpose: str = "") -> str:
    user = active_user(name)
    if user is None:
        raise PawlError(f"There is no user {name!r}. Make one with `pawl user add {name} --role operator`.")
    token, secret = _issue(user, Token.Kind.API, None, fields.label(purpose, "name"))
    audit.record(audit.COMMAND_LINE, "token.added", user, token.name)
    return secret


@transaction.atomic
def add_own_token(user: User, name: str) -> tuple[Token, str]:
    """The row, and the secret that is never to be had again."""
    permissions.require(user, Role.VIEWER)
    token, secret = _issue(user, Token.Kind.API, None, fields.label(name, "name"))
    audit.record(user, "token.added", user, token.name)
    return token, secret


def api_tokens() -> QuerySet[Token]:
    return Token.objects.filter(kind=Token.Kind.API).select_related("user").order_by("id")


@transaction.atomic
def revoke_token(token: Token, user: User) -> None:
    """One's own or, for an admin, anyone's."""
    permissions.require(user, Role.VIEWER if token.user_id == user.pk else Role.ADMIN)
    if Token.objects.filter(pk=token.pk).delete()[0]:
        audit.record(user, "token.revoked", token.user, token.name)


def bearer(authorization: str) -> User | None:
    """The user that an Authorization header stands for."""
    scheme, _, secret = authorization.partition(" ")
    now = timezone.now()
    token = Token.objects.opened_by(secret.strip(), now).filter(kind=Token.Kind.API).select_related("user").first()
    if token is None or scheme.lower() != "bearer":
        return None
    if token.used_at is None or now - token.used_at > timedelta(minutes=1):
        with suppress(OperationalError), statements.without_waiting():  # a full disk is when people most need to look
            Token.objects.filter(pk=token.pk).update(used_at=now)
    return token.user


def new_secret() -> str:
    return f"pawl_{secrets.token_hex(24)}"


def _issue(user: User, kind: Token.Kind, expires_at: datetime | None, name: str = "") -> tuple[Token, str]:
    secret = new_secret()
    return Token.objects.create(user=user, kind=kind, name=name, digest=digest(secret), expires_at=expires_at), secret
