"""A card's runner. Whoever starts it takes the attempt's lock first and hands it over, so it never looks dead."""

import argparse
import gc
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread


def _beat(path: Path) -> None:
    while True:
        with suppress(OSError):
            os.utime(path)
        time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m runs.card")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lock-fd", type=int, required=True)
    args = parser.parse_args()
    gc.disable()  # what is imported lives to the end, and needn't be walked meanwhile or at exit
    from runs.card.records.folder import AttemptFolder
    from runs.card.running import attempt
    from runs.files import lock

    gc.freeze()
    gc.enable()
    folder = AttemptFolder(args.folder)
    signalled = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: signalled.set())
    with os.fdopen(args.lock_fd, "a+b", buffering=0) as held:
        lock.sign(held)
        Thread(target=_beat, args=[folder.lock], daemon=True).start()
        attempt.run(folder, signalled.is_set)


if __name__ == "__main__":
    main()
