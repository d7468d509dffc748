"""Moving the command line's audit entries from their files into the audit trail."""

import logging
import socket
from pathlib import Path

from control import spool
from control.fleet.item_guard import ItemGuard
from control.models import AuditEntry
from control.models.failures import BackgroundTask
from control.services import audit
from runs.errors import PawlError
from runs.files import documents

logger = logging.getLogger(__name__)


class SpoolReader:
    def __init__(self) -> None:
        self._guard = ItemGuard(BackgroundTask.READ_AUDIT_ENTRY, machine=socket.gethostname())

    def take_in(self) -> None:
        """Give each waiting entry a row. Safe to repeat: an entry is known by its time."""
        self._guard.run_each(map(str, spool.waiting()), lambda path: _take_in(Path(path)))


def _take_in(path: Path) -> None:
    try:
        entry = documents.load(path, spool.SpoolEntry)
    except PawlError as error:  # no later try would read it
        logger.warning("%s It is set aside.", error)
        path.rename(path.with_suffix(".bad"))
        return
    if entry:
        columns = entry.model_dump(include=set(spool.SpoolEntry.model_fields))
        AuditEntry.objects.get_or_create(actor=audit.COMMAND_LINE, **columns)
    path.unlink(missing_ok=True)
