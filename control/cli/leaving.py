"""What a command does about agents as it exits: it stops them, or says that it leaves them."""

import signal
from contextlib import suppress
from typing import TYPE_CHECKING

from runs.card.records.folder import AttemptFolder
from runs.errors import PawlError
from runs.files.text import printable
from runs.process import runner

if TYPE_CHECKING:
    from control.models import Mission


def take_hangup_for_sigterm() -> None:
    """Leave in good order when the terminal closes, unless this runs under nohup."""
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda number, frame: signal.raise_signal(signal.SIGTERM))


def stop_mission(mission: "Mission") -> bool:
    """Pause the mission if it has work in hand, and end its runners on this machine, with their work saved.

    The runners are found and ended without the database, since that may be why the command exits. Says whether
    the database took note.
    """
    from django.db import Error

    try:
        _hold(mission)
    except (Error, PawlError, OSError):
        return False
    finally:
        runner.stop({folder.lock: folder.tag for folder in AttemptFolder.all_of(mission.pk)})
    return True


def _hold(mission: "Mission") -> None:
    from control.models.missions import MissionStatus
    from control.services import accounts, missions
    from runs.card.records.packet import Halt

    mission.refresh_from_db()
    at_work = mission.attempts.all().in_flight().exclude(dealt_at=None)
    if mission.is_live and (mission.status != MissionStatus.WAITING or at_work.exists()):
        missions.pause(mission, by=accounts.owner(), now=True)
    at_work.filter(halt="").update(halt=Halt.HOLD)  # one that was paused already lets its attempts finish


def tell_what_goes_on() -> None:
    """Name the runners that a server or a worker leaves for its next start, and say how to stop them."""
    if not (runners := runner.of_this_home()):
        return
    lines = [
        "These runners go on, within their runs' limits, and are adopted at the next start:",
        *(f"  {pid}  {printable(str(folder))}" for pid, folder in runners.items()),
        f"To stop them now, with their work saved: kill {' '.join(map(str, runners))}",
    ]
    with suppress(OSError):  # the terminal may have closed
        print("\n".join(lines), flush=True)
