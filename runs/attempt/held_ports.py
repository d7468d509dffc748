"""Noticing a server of another checkout, which this checkout's commands could take for their own."""

from collections.abc import Callable

from runs.git.slots import Slot, busy_slots
from runs.process import ports


class PortWatch:
    """Warns once of each port that another runner's checkout holds outside its own ten."""

    def __init__(self, tag: str, warn: Callable[[str], None]) -> None:
        self._tag = tag
        self._warn = warn
        self._told: set[int] = set()

    def look(self) -> None:
        """A runner's own checkouts are left out: it never has one's servers up while it checks another."""
        others = {claim.pid: (slot, claim.port) for slot, claim in busy_slots(apart_from=self._tag) if claim.pid}
        if not others:
            return
        given = {first + offset for _, first in others.values() if first for offset in range(ports.BLOCK_SIZE)}
        for pid, held in ports.listened_on(others).items():
            for port in sorted(held - given - self._told):
                self._told.add(port)
                self._warn(_warning(port, others[pid][0]))


def _warning(port: int, slot: Slot) -> str:
    return (
        f"Port {port} was opened in another checkout ({slot.path / 'tree'}), and is held while this one's checks run. "
        "If they use that port, they test the other checkout's code. Have the server and the checks use $PAWL_PORT, "
        "the first of ten ports that each checkout has to itself."
    )
