"""The pacer's process, which a server or a worker starts. It outlives them, and ends once no runner wants it."""

import time

from control.cli import boot
from runs.attempt.pacing.wire import is_pacer_wanted, pacer_folder
from runs.files import lock

_LINGERS = 10  # seconds, for the next agent


def main() -> None:
    held = lock.acquire(pacer_folder() / "pacer.lock", patience=1)
    if not held:
        return
    wanted_at = time.monotonic()

    def must_end() -> bool:
        nonlocal wanted_at
        if is_pacer_wanted():
            wanted_at = time.monotonic()
        return time.monotonic() - wanted_at > _LINGERS

    with held:
        boot.load()
        from control.daemon.pacer import Pacer

        Pacer().run(must_end)


if __name__ == "__main__":
    main()
