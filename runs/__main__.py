"""A runner with no terminal. Whoever starts it takes the run's lock first and hands it over, so it never looks dead."""

import argparse
import os
import sys
from pathlib import Path

from runs.errors import PawlError, explain
from runs.experiment.records.folder import Folder
from runs.experiment.running import loop
from runs.experiment.settings.preflight import Options
from runs.files import lock
from runs.files.atomic import write_atomic
from runs.files.text import printable
from runs.home import FLAVORS


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m runs")
    parser.add_argument("repository", type=Path)
    parser.add_argument("flavor", choices=FLAVORS)
    parser.add_argument("--name", required=True)
    parser.add_argument("--lock-fd", type=int, required=True)
    parser.add_argument("--fresh", action="store_true")
    parser.add_argument("--allow-dirty", action="store_true")
    parser.add_argument("--target-commit", default="")
    parser.add_argument("--only-retests", action="store_true")
    parser.add_argument("--began-on", default="")
    parser.add_argument("--only-updates", action="store_true")
    args = parser.parse_args()
    folder = Folder(args.repository, args.name, args.flavor)
    options = Options(
        args.fresh, args.allow_dirty, args.target_commit, args.only_retests, args.began_on, args.only_updates
    )
    with os.fdopen(args.lock_fd, "a+b", buffering=0) as held:
        lock.sign(held)
        try:
            return loop.run(folder, options, lambda event: None).exit_code
        except (PawlError, OSError) as error:
            write_atomic(folder.refusal, printable(explain(error)))
            return 1


if __name__ == "__main__":
    sys.exit(main())
