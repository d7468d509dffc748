"""Who may act, and the record that they did."""

import logging

from django.db import transaction

from control import spool
from control.fleet.wakeup import wakeup
from control.models import AuditEntry, User
from runs.errors import PawlError
from runs.files import documents
from runs.files.text import printable
from runs.process.secrets import Secrets

logger = logging.getLogger(__name__)
# Actors that are no user. A user's name can't hold a bracket.
COMMAND_LINE = "(command line)"
PAWL = "(pawl)"
VISITOR = "(visitor)"


def record(by: User | str, action: str, target: object, detail: str = "") -> None:
    transaction.on_commit(wakeup.set)
    entry = AuditEntry.objects.create(
        actor=str(by), action=action, target=printable(str(target)), detail=printable(Secrets().redact(detail))
    )
    logger.info("%s %s %r", entry.actor, action, entry.target)


def take_in_spool() -> None:
    """Safe to repeat: an entry is known by its time."""
    for path in spool.waiting():
        try:
            if entry := documents.load(path, spool.SpoolEntry):
                AuditEntry.objects.get_or_create(
                    actor=COMMAND_LINE, **entry.model_dump(include=set(spool.SpoolEntry.model_fields))
                )
            path.unlink(missing_ok=True)
        except PawlError as error:
            logger.warning("%s It is set aside.", error)
            path.rename(path.with_suffix(".bad"))
