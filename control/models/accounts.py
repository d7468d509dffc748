"""Who may sign in, and what they did."""

import hashlib
from datetime import datetime
from typing import Any, Self

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from runs.files.text import printable


class Role(models.TextChoices):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"


class User(AbstractUser):
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    seen_at = models.DateTimeField(null=True, blank=True, help_text="When they last opened the overview.")
    away_since = models.DateTimeField(null=True, blank=True, help_text="Where the overview's news begins for them.")

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self._state.adding and self.is_superuser:  # as `manage.py createsuperuser` makes them
            self.role = Role.ADMIN
        self.is_staff = self.is_superuser = self.role == Role.ADMIN
        super().save(*args, **kwargs)

    @property
    def can_operate(self) -> bool:
        return self.holds(Role.OPERATOR)

    def holds(self, role: Role) -> bool:
        """Each role includes those before it."""
        return self.is_active and Role.values.index(self.role) >= Role.values.index(role)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class TokenQuerySet(models.QuerySet["Token"]):
    def opened_by(self, secret: str, now: datetime) -> Self:
        return self.filter(digest=digest(secret), user__is_active=True).exclude(expires_at__lte=now)


class Token(models.Model):
    """An API token or a sign-in link. Only its hash is stored."""

    class Kind(models.TextChoices):
        API = "api", "API token"
        SIGN_IN = "sign_in", "Sign-in link"

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    kind = models.CharField(max_length=16, choices=Kind)
    name = models.CharField(max_length=100, blank=True, help_text="What it is for.")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True, blank=True, help_text="To the minute.")
    expires_at = models.DateTimeField(null=True, blank=True)

    objects = TokenQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.get_kind_display()} of {self.user}"


class InviteQuerySet(models.QuerySet["Invite"]):
    def open_at(self, now: datetime) -> Self:
        return self.filter(expires_at__gt=now)


class Invite(models.Model):
    """A link with which one person makes an account. Only its hash is stored."""

    role = models.CharField(max_length=16, choices=Role)
    note = models.CharField(max_length=100, blank=True, help_text="Who it is for.")
    digest = models.CharField(max_length=64, unique=True)
    created_by = models.ForeignKey(User, models.CASCADE, related_name="invites")
    expires_at = models.DateTimeField()

    objects = InviteQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"invite {self.pk}"


class AuditQuerySet(models.QuerySet["AuditEntry"]):
    def search(self, q: str = "", actor: str = "", action: str = "") -> Self:
        """The entries that hold every word of `q`, in any of their columns."""
        exact = {"actor": actor, "action": action}
        found = self.filter(**{name: printable(value) for name, value in exact.items() if value})
        for word in printable(q).split()[:20]:
            columns = [(f"{name}__icontains", word[:200]) for name in ("actor", "action", "target", "detail")]
            found = found.filter(models.Q(*columns, _connector=models.Q.OR))
        return found


class AuditEntry(models.Model):
    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.CharField(max_length=150)  # a name, so that the entry outlives the account
    action = models.CharField(max_length=64)
    target = models.TextField()
    detail = models.TextField(blank=True)

    objects = AuditQuerySet.as_manager()

    class Meta:
        ordering = ["-at", "-id"]
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.target}"
