"""A program that runs a shell command and prints its time, peak memory or instructions: `gauge.py KIND COMMAND`.

It runs inside the sandbox, so that starting the sandbox isn't measured. Pawl's own modules may be out of sight there,
so it uses only the standard library. The command's output all goes to stderr, which leaves stdout to the figure.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_BETWEEN_LOOKS = 0.01
# The kernel counts a process's peak from its fork, when it is as large as its parent. So a small shell forks the
# command and leaves, and the command waits for the end of its stdin, by when this process has adopted it.
_LAUNCHER = '{ trap - INT QUIT; read -r; exec bash -c "$0" </dev/null; } <&0 >&2 & echo $!'
# Callgrind's count is copied by a fork and lost in an exec, so it is written out, and starts anew, before either.
_COUNT_ENDS_AT = ("fork", "vfork", "posix_spawn*", "execve")


def wall_time(command: str) -> tuple[int, str]:
    started = time.perf_counter()
    code = subprocess.call(["bash", "-c", command], stdout=sys.stderr)
    return code, f"{time.perf_counter() - started:.6f} s"


def peak_memory(command: str) -> tuple[int, str]:
    """The larger of the kernel's exact peak for any one process, and the most that all were seen to hold at once."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with subprocess.Popen(
        ["bash", "-c", _LAUNCHER, command], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as launcher:
        assert launcher.stdout
        leader = int(launcher.stdout.readline())
        launcher.wait()
    peak = held_before = 0
    while True:
        ended, status, usage = os.wait4(-1, os.WNOHANG)
        if ended:
            peak = max(peak, usage.ru_maxrss)
            if ended == leader:
                return os.waitstatus_to_exitcode(status), f"{peak / 1024:.3f} MiB"
            continue
        held = sum(map(_kib_held, _descendants()))
        peak = max(peak, min(held, held_before))  # one look alone may count a process twice, as it forks
        held_before = held
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def _descendants() -> list[int]:
    children = defaultdict(list)
    for stat in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # it has just ended
            parent = int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1])
            children[parent].append(int(stat.name))
    found = children.pop(os.getpid(), [])
    for pid in found:
        found.extend(children.pop(pid, []))
    return found


def _kib_held(pid: int) -> int:
    """The process's resident memory, with each shared page divided among those who share it."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                return int(line.split()[1])
    return 0


def instructions(command: str) -> tuple[int, str]:
    if not shutil.which("valgrind"):
        sys.exit(
            'parse.kind = "instructions" needs valgrind, which is not on the PATH. Install it (apt install valgrind).'
        )
    with tempfile.TemporaryDirectory(prefix="pawl-callgrind-") as folder:
        valgrind = [
            "valgrind",
            "--quiet",
            "--tool=callgrind",
            "--trace-children=yes",
            "--vgdb=no",
            f"--callgrind-out-file={folder.replace('%', '%%')}/%p",
            *(f"--dump-before={function}" for function in _COUNT_ENDS_AT),
        ]
        env = {"PYTHONHASHSEED": "0", **os.environ}  # a random seed makes Python's count differ from run to run
        # Bash would exec its last command, whose profiles could then overwrite its own.
        code = subprocess.call([*valgrind, "bash", "-c", f"{command}\n\nexit"], stdout=sys.stderr, env=env)
        count = sum(map(_instructions_in, Path(folder).iterdir()))
    return code, f"{count} instructions"


def _instructions_in(profile: Path) -> int:
    with profile.open("rb") as lines:
        return sum(int(line.split()[1]) for line in lines if line.startswith(b"totals:"))


def main(kind: str, command: str) -> int:
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # so that the profiles are deleted
    code, figure = {"time": wall_time, "memory": peak_memory, "instructions": instructions}[kind](command)
    if code == 0:
        print(figure)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
