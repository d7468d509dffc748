"""On PYTHONPATH, this holds one run's runner at a chosen step, until the trial has let its fault strike.

The trial makes the file `$OUT/wires/RUN STEP`. Whoever gets there renames it, and waits until that is gone too.
"""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

OUT = Path(os.environ["OUT"])


def reach(run, step):
    with suppress(FileNotFoundError):
        held = (OUT / f"wires/{run} {step}").rename(OUT / "wires/held")
        while held.exists():
            time.sleep(0.01)


def run_and_kind(folder):
    if not (folder / "packet.json").exists():
        return folder.name, "iteration"
    packet = json.loads((folder / "packet.json").read_text())
    return packet["card"], packet["kind"]


def watch(folder):
    run, kind = run_and_kind(folder)
    reach(run, f"{kind} start")

    from runs.attempt.events import EventLog

    emit = EventLog.emit

    def emit_after_the_fault(log, event, message="", **fields):
        if event == "step":
            reach(run, f"{kind} {fields['step']}")
        emit(log, event, message, **fields)

    EventLog.emit = emit_after_the_fault


if {"runs", "runs.card"} & set(sys.orig_argv):
    watch(Path.cwd())
