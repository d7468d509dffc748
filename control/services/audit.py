"""The record of who did what."""

import logging

from control.models import AuditEntry, User
from runs.files.text import printable
from runs.process.secrets import Secrets

logger = logging.getLogger(__name__)
# Actors that are no user. A user's name can't hold a bracket.
COMMAND_LINE = "(command line)"
PAWL = "(pawl)"
VISITOR = "(visitor)"


def record(by: User | str, action: str, target: object, detail: str = "") -> None:
    entry = AuditEntry.objects.create(
        actor=str(by), action=action, target=printable(str(target)), detail=printable(Secrets().redact(detail))
    )
    logger.info("%s %s %r", entry.actor, action, entry.target)
