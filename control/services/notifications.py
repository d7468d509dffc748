"""Choosing where notifications go, testing a destination, and trying a message again."""

from collections.abc import Sequence

from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils import timezone

from control.models import Delivery, Destination, Notice, User
from control.models.notifications import USUAL_DIGEST_AT
from control.notifications import digest_times, sender
from control.services import audit, fields, permissions
from runs.errors import ConfigError, ConflictError


def add_destination(name: str, url: str, kinds: Sequence[str], *, by: User, digest_at: str = "") -> Destination:
    permissions.require_admin(by)
    new = Destination(digest_at=digest_times.normalized(digest_at or USUAL_DIGEST_AT))
    return _save(new, name, url, kinds, by, "destination.added")


def change(
    destination: Destination,
    *,
    by: User,
    name: str | None = None,
    url: str | None = None,
    kinds: Sequence[str] | None = None,
    digest_at: str | None = None,
) -> Destination:
    permissions.require_admin(by)
    current = Destination.objects.get(pk=destination.pk)
    if digest_at is not None:
        current.digest_at = digest_times.normalized(digest_at or USUAL_DIGEST_AT)
    return _save(
        current,
        destination.name if name is None else name,
        destination.url if url is None else url,
        destination.kinds if kinds is None else kinds,
        by,
        "destination.changed",
    )


@transaction.atomic
def remove(destination: Destination, *, by: User) -> None:
    permissions.require_admin(by)
    if Destination.objects.filter(pk=destination.pk).delete()[0]:
        audit.record(by, "destination.removed", destination)


def send_test(destination: Destination, *, by: User) -> str:
    """Send a test message, and return why it wasn't taken, or nothing."""
    permissions.require_admin(by)
    notice = Notice(title="A test from Pawl", body=f"{by} sent it to {destination}.", path=reverse("notifications"))
    error = sender.send(destination, notice)
    if not error:
        sender.hasten(destination, timezone.now())
    audit.record(by, "destination.tested", destination, "failed" if error else "sent")
    return error


@transaction.atomic
def retry(delivery: Delivery, *, by: User) -> Delivery:
    permissions.require_admin(by)
    given_up = Delivery.objects.filter(pk=delivery.pk, state=Delivery.State.FAILED)
    if not given_up.update(state=Delivery.State.PENDING, tries=0, due_at=timezone.now()):
        raise ConflictError("That message has been sent, or is still being tried.")
    audit.record(by, "delivery.retried", delivery)
    delivery.refresh_from_db()
    return delivery


def _save(destination: Destination, name: str, url: str, kinds: Sequence[str], by: User, action: str) -> Destination:
    destination.name = fields.label(name, "name", required=True)
    destination.url = url.strip()
    destination.kinds = [kind for kind in Notice.Kind.values if kind in kinds]
    if Notice.Kind.DIGEST not in kinds:  # so that one which is asked for again doesn't go back to the last
        destination.digested_until = None
    if not sender.understands(destination.url):
        examples = "slack://TOKEN/CHANNEL, mailtos://USER:PASSWORD@DOMAIN or, for a webhook, jsons://HOST/PATH"
        raise ConfigError(f"Apprise doesn't know this URL. Write one such as {examples}.", "url")
    if not destination.kinds:
        raise ConfigError(f"Choose at least one of {', '.join(Notice.Kind.values)}.", "kinds")
    try:
        with transaction.atomic():
            destination.save()
            sender.hasten(destination, timezone.now())
            audit.record(by, action, destination, f"{destination.masked_url} for {', '.join(destination.kinds)}")
    except IntegrityError:
        raise ConfigError(
            f"There is a destination called {destination} already. Choose another name.", "name"
        ) from None
    return destination
