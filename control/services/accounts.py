"""Users, sign-in links and API tokens."""

import secrets
from datetime import datetime, timedelta
from urllib.parse import urlencode

from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from control.models import Role, Token, User
from control.models.accounts import digest
from control.services import audit
from runs.errors import PawlError

LINK_LIFE = timedelta(hours=24)
_COMMAND_LINE = "(command line)"


@transaction.atomic
def add_user(name: str, role: str | None) -> User:
    user = User.objects.filter(username=name).first()
    if user is None:
        user = User(username=name)
        user.set_unusable_password()
    elif role in (None, user.role) and user.is_active:
        return user
    user.role, user.is_active = role or user.role, True
    try:
        user.full_clean()
    except ValidationError:
        raise PawlError(f"{name!r} can't be a user's name. Use up to 150 letters, digits and @ . + - _") from None
    user.save()
    audit.record(_COMMAND_LINE, "user.added", user, str(user.role))
    return user


def owner() -> User:
    """The account of whoever starts the server."""
    return add_user("owner", Role.ADMIN)


def sign_in_path(user: User, page: str = "") -> str:
    secret = _issue(user, Token.Kind.SIGN_IN, timezone.now() + LINK_LIFE)
    return reverse("redeem", args=[secret]) + (f"?{urlencode({'next': page}, safe='/')}" if page else "")


@transaction.atomic
def redeem(secret: str) -> User | None:
    token = Token.objects.opened_by(secret, timezone.now()).filter(kind=Token.Kind.SIGN_IN).first()
    if token is None or not token.delete()[0]:
        return None
    audit.record(token.user, "user.signed_in", token.user)
    return token.user


@transaction.atomic
def add_token(name: str) -> str:
    user = User.objects.filter(username=name, is_active=True).first()
    if user is None:
        raise PawlError(f"There is no user {name!r}. Make one with `pawl user add {name} --role operator`.")
    audit.record(_COMMAND_LINE, "token.added", user)
    return _issue(user, Token.Kind.API, None)


def bearer(authorization: str) -> User | None:
    """The user that an Authorization header stands for."""
    scheme, _, secret = authorization.partition(" ")
    tokens = Token.objects.opened_by(secret.strip(), timezone.now()).filter(kind=Token.Kind.API)
    token = tokens.select_related("user").first()
    return token.user if token and scheme.lower() == "bearer" else None


def _issue(user: User, kind: Token.Kind, expires_at: datetime | None) -> str:
    secret = f"pawl_{secrets.token_hex(24)}"
    Token.objects.create(user=user, kind=kind, digest=digest(secret), expires_at=expires_at)
    return secret
