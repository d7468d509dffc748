"""Running one shell command at a time, under a time limit, with its output on disk."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import IO

import psutil

from runs.durations import format_duration
from runs.errors import InterruptError
from runs.files.log import CappedLog
from runs.files.text import excerpt
from runs.process import descendants

_TICK = 0.05
_LINGERING = "lingering"


@dataclass(frozen=True)
class Command:
    text: str
    cwd: Path
    env: Mapping[str, str]
    timeout: float
    log: Path  # output goes to LOG.stdout and LOG.stderr
    stdin: Path | None = None


@dataclass(frozen=True)
class Result:
    command: Command
    code: int | None  # negative for a signal, None if the time ran out

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def timed_out(self) -> bool:
        return self.code is None

    @property
    def stdout(self) -> Path:
        return self.command.log.with_suffix(".stdout")

    @property
    def stderr(self) -> Path:
        return self.command.log.with_suffix(".stderr")

    @property
    def ending(self) -> str:
        if self.code is None:
            return f"ran out of time after {format_duration(self.command.timeout)}"
        return f"exited {self.code}" if self.code >= 0 else f"was killed by signal {-self.code}"

    def complaint(self, who: str) -> str:
        """How it ended, and its last words."""
        tails = (excerpt(path, 800, from_end=True).strip() for path in (self.stdout, self.stderr))
        words = "\n".join(tail for tail in tails if tail)
        return f"{who} {self.ending}" + (f":\n{words}" if words else "")


class Shell:
    """Takes charge of all the children of this process, so a process has one Shell and uses it from one thread."""

    def __init__(self, tag: str, must_stop: Callable[[], bool]) -> None:
        descendants.adopt_orphans()
        os.environ[tag] = "1"
        self.tag = tag
        self._must_stop = must_stop
        self._strangers = set(descendants.children())  # such as the tee in `pawl run > >(tee log)`
        self._lingering: set[psutil.Process] = set()

    def run(self, command: Command, *, linger: bool = False, stoppable: bool = True) -> Result:
        """When it ends, so does all that it started; with `linger`, that lives on until `end_lingering`."""
        if stoppable and self._must_stop():
            raise InterruptError
        logs = [CappedLog(command.log.with_suffix(suffix)) for suffix in (".stdout", ".stderr")]
        with (command.stdin or Path(os.devnull)).open("rb") as stdin:
            process = subprocess.Popen(
                ["bash", "-c", command.text],
                cwd=command.cwd,
                env={**command.env, self.tag: _LINGERING if linger else "1"},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        assert process.stdout
        assert process.stderr
        pumps = [_Pump(process.stdout, logs[0]), _Pump(process.stderr, logs[1])]
        code = None
        try:
            code = self._wait(process.pid, command.timeout, pumps, stoppable)
        finally:
            process.returncode = code or 0  # reaped here, not by Popen
            if linger and code == 0:
                self._lingering = set(descendants.children())
            else:
                self._end(lambda child: linger or not self._lingers(child))
                for pump in pumps:
                    pump.join(descendants.GRACE)
        for pump in pumps:
            pump.check()
        return Result(command, code)

    def end_lingering(self) -> None:
        self._end(lambda child: True)

    def _wait(self, pid: int, timeout: float, pumps: list["_Pump"], stoppable: bool) -> int | None:
        started = time.monotonic()
        while (code := descendants.reap().get(pid)) is None:
            elapsed = time.monotonic() - started
            if stoppable and self._must_stop():
                raise InterruptError
            if elapsed >= timeout:
                return None
            for pump in pumps:
                pump.check()
            time.sleep(min(_TICK, 0.0002 + elapsed / 20))
        return code

    def _lingers(self, child: psutil.Process) -> bool:
        return child in self._lingering or descendants.variable(child, self.tag) == _LINGERING

    def _end(self, doomed: Callable[[psutil.Process], bool]) -> None:
        descendants.end(lambda: [c for c in descendants.children() if c not in self._strangers and doomed(c)])
        descendants.reap()


class _Pump(Thread):
    """Copies a pipe to a log until the pipe's last writer is gone."""

    def __init__(self, pipe: IO[bytes], log: CappedLog) -> None:
        super().__init__(daemon=True)
        self._pipe, self._log = pipe, log
        self._error: OSError | None = None
        self.start()

    def run(self) -> None:
        try:
            try:
                while chunk := os.read(self._pipe.fileno(), 1 << 16):
                    self._log.write(chunk)
            finally:
                self._log.close()
        except OSError as error:
            self._error = error
        finally:
            self._pipe.close()

    def check(self) -> None:
        if self._error:
            raise self._error
