"""A check's process: `python -m runs.check FOLDER --lock-fd=N`. The server takes the lock, and hands it over."""

import argparse
import os
import time
from pathlib import Path

from runs.check import running
from runs.check.folder import CheckFolder
from runs.experiment.records.requests import StopListener
from runs.files import lock


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m runs.check")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lock-fd", type=int, required=True)
    args = parser.parse_args()
    folder = CheckFolder(args.folder)
    held = os.fdopen(args.lock_fd, "a+b", buffering=0)
    listener = StopListener(None)

    def is_unwanted() -> bool:
        return listener.is_urgent() or folder.is_abandoned

    with held:
        lock.sign(held)
        running.run(folder, lambda: is_unwanted() or folder.stop.exists())
    # The page that reads the verdict removes the folder. If none does, that falls to this process.
    while not is_unwanted():
        time.sleep(0.2)
    if folder.is_abandoned:
        folder.discard()


if __name__ == "__main__":
    main()
