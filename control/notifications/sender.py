"""Sending the outbox's messages through Apprise, and trying again."""

import logging
import math
import re
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from urllib.parse import unquote

from control import installation
from control.models import Delivery, Destination, Notice
from runs.files.text import printable
from runs.process.secrets import Secrets

if TYPE_CHECKING:
    from apprise import NotifyBase

logger = logging.getLogger(__name__)
WAITS = [timedelta(seconds=seconds) for seconds in (5, 15, 60, 300, 900, 3600, 3 * 3600, 8 * 3600)]
LEASE = timedelta(minutes=5)
_MAX_AT_ONCE = 1000
_SOCKET_TIMEOUT = 30  # seconds to connect, and again to answer
_TIMEOUT = 240  # seconds for a whole message, which must end within its lease
_TYPES: dict[str, str] = {
    Notice.Kind.NEEDS_YOU: "warning",
    Notice.Kind.BUDGET: "warning",
    Notice.Kind.FAILED: "failure",
}
# What a chat service would turn into a ping or a disguised link.
_LIVE_MARKUP = re.compile(r"<(?=[@!#]|\w+:)|@(?=everyone|here|channel|all\b)")


class OutboxSender:
    """Sends each destination one message at a time, oldest first, on a thread that waits for no other's answer."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_MAX_AT_ONCE, "sender")
        self._sending: dict[Future[str], Delivery] = {}

    def send_due(self, now: datetime, *, patience: float = 2) -> None:
        """Work for about `patience` seconds. An answer that takes longer is taken in by a later call."""
        started = time.monotonic()
        refusing: set[int] = set()
        while True:
            elapsed = time.monotonic() - started
            clock = now + timedelta(seconds=elapsed)
            for answer in [answer for answer in self._sending if answer.done()]:
                _settle(self._sending[answer], answer.result(), clock)  # if this fails, the answer is kept for later
                delivery = self._sending.pop(answer)
                if answer.result():
                    refusing.add(delivery.destination_id)
            self._start_due(clock, refusing)
            if not self._sending or elapsed >= patience:
                return
            wait(self._sending, timeout=1, return_when=FIRST_COMPLETED)

    def _start_due(self, now: datetime, refusing: set[int]) -> None:
        due = set(Delivery.objects.due(now).values_list("destination", flat=True))
        busy = {delivery.destination_id for delivery in self._sending.values()}
        for destination in Destination.objects.filter(pk__in=due - busy - refusing):
            if delivery := _claim(destination, now):
                self._sending[self._threads.submit(send, delivery.destination, delivery.notice)] = delivery


def deliver(now: datetime) -> None:
    """Send what is due, and wait for every answer."""
    OutboxSender().send_due(now, patience=math.inf)


def hasten(destination: Destination, now: datetime) -> None:
    """Make the messages that it has refused due at once, since it is mended. One that is under way has no error."""
    destination.deliveries.filter(state=Delivery.State.PENDING, due_at__gt=now).exclude(error="").update(due_at=now)


def _claim(destination: Destination, now: datetime) -> Delivery | None:
    """Take the destination's oldest due message, unless another process does.

    If the taker dies, the message is due again when the lease ends.
    """
    delivery = Delivery.objects.due(now).filter(destination=destination).select_related("notice", "destination").last()
    if delivery is None:
        return None
    unclaimed = Delivery.objects.due(now).filter(pk=delivery.pk, tries=delivery.tries)
    delivery.tries += 1
    return delivery if unclaimed.update(tries=delivery.tries, due_at=now + LEASE, error="") else None


def _settle(delivery: Delivery, error: str, now: datetime) -> None:
    row = Delivery.objects.filter(pk=delivery.pk, tries=delivery.tries)
    if not error:
        row.update(state=Delivery.State.SENT, sent_at=now, error="")
        hasten(delivery.destination, now)
    elif Destination.objects.filter(pk=delivery.destination_id).exclude(url=delivery.destination.url).exists():
        row.update(due_at=now, error=error)  # it was mended meanwhile
    elif delivery.tries <= len(WAITS):
        row.update(due_at=now + WAITS[delivery.tries - 1], error=error)
    else:
        row.update(state=Delivery.State.FAILED, error=error)
        logger.warning("Gave up telling %s of %r: %s", delivery.destination, delivery.notice.title, error)


def understands(url: str) -> bool:
    return len(url) <= 4000 and url.isprintable() and bool(re.match(r"\w+://", url)) and _service(url) is not None


def send(destination: Destination, notice: Notice) -> str:
    """Send one message, and return why it wasn't taken, or nothing.

    Whatever a service's plugin raises is such a reason too, so it shows with the delivery and holds up no other.
    """
    try:
        return _notify(destination, notice)
    except Exception as error:
        reason = _safe_to_show(destination, f"{type(error).__name__}: {error}")
        logger.warning("Can't tell %s for now: %s", destination, reason)
        return reason


def _notify(destination: Destination, notice: Notice) -> str:
    import apprise

    service = _service(destination.url)
    if service is None:
        return "Apprise no longer knows this URL. Enter it again."
    # Apprise's own few seconds would count a slow answer as a refusal, though the message has arrived.
    if not re.search("[?&]rto=", destination.url):
        service.socket_read_timeout = _SOCKET_TIMEOUT
    if not re.search("[?&]cto=", destination.url):
        service.socket_connect_timeout = _SOCKET_TIMEOUT
    result = apprise.Apprise(service).notify(
        title=_inert(notice.title),
        body=f"{_inert(notice.body)}\n\n{installation.link(notice.path)}".strip(),
        notify_type=_TYPES.get(notice.kind, "info"),
        body_format=apprise.NotifyFormat.TEXT,
        timeout=_TIMEOUT,
    )
    if result:
        return ""
    said = " ".join(dict.fromkeys(entry.message for entry in result.logs()))
    return _safe_to_show(destination, said) or "It didn't answer."


def _safe_to_show(destination: Destination, complaint: str) -> str:
    return printable(_without(destination.url, Secrets().redact(complaint)))[:500]


def _service(url: str) -> "NotifyBase | None":
    import apprise

    asset = apprise.AppriseAsset(app_id="Pawl", app_desc="Pawl", app_url=installation.link("/"), image_url_mask="")
    try:
        return apprise.Apprise.instantiate(url, asset=asset)
    except ValueError:  # some of its parsers let urllib's out, such as for an unclosed [
        return None


def _inert(text: str) -> str:
    return _LIVE_MARKUP.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)


def _without(url: str, text: str) -> str:
    """Blot out each part of the URL, since a service's complaint can quote any of them."""
    parts = re.split(r"[/:@?&=#,]", url.partition("://")[2])
    for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
        if len(part) >= 4:
            text = text.replace(part, "…")
    return text
