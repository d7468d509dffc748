"""Writing down that there is something to tell the team."""

from django.db import transaction

from control.models import Delivery, Destination, Notice
from runs.files.text import printable
from runs.process.secrets import Secrets


@transaction.atomic
def announce(key: str, kind: str, title: str, body: str, path: str, *, to: Destination | None = None) -> None:
    """Tell the team, or one destination, once for each `key`.

    It only writes rows, so it commits or rolls back with its caller.
    """
    secrets = Secrets()
    content = {
        "kind": Notice.Kind(kind),
        "title": _cut(" ".join(printable(secrets.redact(title)).split()), 200),
        "body": _cut(printable(secrets.redact(body)).strip(), 3500 if kind == Notice.Kind.DIGEST else 1200),
        "path": path,
    }
    notice, is_new = Notice.objects.get_or_create(key=key, defaults=content)
    if is_new:
        Delivery.objects.bulk_create(
            Delivery(notice=notice, destination=destination, due_at=notice.created_at)
            for destination in ([to] if to else Destination.objects.all())
            if kind in destination.kinds
        )


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room - 1]}…"
