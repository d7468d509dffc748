"""Choosing how long leftovers are kept, and deleting the old ones now."""

from django.db import transaction
from django.utils import timezone

from control.fleet import leftovers
from control.models import Retention, User
from control.services import audit, permissions
from runs.errors import ConfigError

_MOST_DAYS = 36500


@transaction.atomic
def set_policy(artifact_days: int | None, ref_days: int | None, checkout_days: int | None, *, by: User) -> Retention:
    permissions.require_admin(by)
    days = {"artifact_days": artifact_days, "ref_days": ref_days, "checkout_days": checkout_days}
    for name, value in days.items():
        if value is not None and not 1 <= value <= _MOST_DAYS:
            raise ConfigError(f"Give 1 to {_MOST_DAYS:,} days, or nothing to keep them for ever.", name)
    Retention.objects.filter(pk=Retention.current().pk).update(**days)
    audit.record(by, "retention.set", "retention", ", ".join(f"{k} {v or 'for ever'}" for k, v in days.items()))
    return Retention.current()


def sweep_now(*, by: User) -> leftovers.Swept:
    permissions.require_admin(by)
    swept = leftovers.sweep(timezone.now())
    audit.record(by, "retention.swept", "retention", f"deleted {swept}")
    return swept
