"""An inquiry's runner: `python -m runs.inquiry FOLDER --lock-fd=N`. Its worker takes the lock, and hands it over."""

import argparse
import os
import signal
from pathlib import Path
from threading import Event

from runs.files import lock
from runs.files.words import read_word
from runs.inquiry.records import InquiryFolder
from runs.inquiry.running import InquiryRunner


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m runs.inquiry")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lock-fd", type=int, required=True)
    args = parser.parse_args()
    folder = InquiryFolder(args.folder)
    signalled = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: signalled.set())
    with os.fdopen(args.lock_fd, "a+b", buffering=0) as held:
        lock.sign(held)
        InquiryRunner(folder, lambda: signalled.is_set() or bool(read_word(folder.stop))).run()


if __name__ == "__main__":
    main()
