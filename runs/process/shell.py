"""Running one shell command at a time, under a time limit, with its output on disk."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import psutil

from runs.durations import format_duration
from runs.errors import InterruptError
from runs.files.log import CappedLog
from runs.files.text import excerpt
from runs.outages import full_disk
from runs.process import descendants
from runs.process.pump import Pump
from runs.process.secrets import Secrets

_TICK = 0.05
_LINGERING = "lingering"


class Watcher(Protocol):
    def sift(self, chunk: bytes) -> bytes:
        """Given stdout as it comes, and an empty chunk at its end, returns what to store."""

    def stop_reason(self) -> str | None:
        """Why the command must end now, if it must."""


class Delay(Protocol):
    """How long a command has been kept waiting, through no fault of its own."""

    waited: float  # seconds, which are no idleness
    stood_still: float  # those of them in which nothing of it went on, which its time limit leaves out

    def look(self) -> str | None:
        """Bring the figures up to date, and say why the command must end now, if it must."""


class _NoDelay:
    waited = 0.0
    stood_still = 0.0

    def look(self) -> None:
        return None


@dataclass(frozen=True)
class StopPolicy:
    """How a command may be ended before its time."""

    watcher: Watcher | None = None
    idle_timeout: float | None = None
    sigint_first: bool = False  # it has last words to say
    delay: Delay = field(default_factory=_NoDelay)


@dataclass(frozen=True)
class ShellCommand:
    text: str
    cwd: Path
    env: Mapping[str, str]
    timeout: float
    log: Path  # output goes to LOG.stdout and LOG.stderr
    secrets: Secrets
    stdin: Path | None = None
    wrapper: Sequence[str] = ()
    stop_policy: StopPolicy = field(default_factory=StopPolicy)
    disk: Path | None = None  # a folder on the disk that it writes to
    needs_room: bool = False  # if that disk is full as it ends, its result means nothing, and the error is raised


@dataclass(frozen=True)
class CommandResult:
    command: ShellCommand
    code: int | None  # negative for a signal, None if Pawl ended it
    stop_reason: str | None = None  # why, unless its time ran out
    disk_was_full: bool = False  # as it ended

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def stdout(self) -> Path:
        return self.command.log.with_suffix(".stdout")

    @property
    def stderr(self) -> Path:
        return self.command.log.with_suffix(".stderr")

    @property
    def ending(self) -> str:
        if self.code is None:
            return self.stop_reason or f"ran out of time after {format_duration(self.command.timeout)}"
        return f"exited {self.code}" if self.code >= 0 else f"was killed by signal {-self.code}"

    def failure_message(self, who: str) -> str:
        """How it ended, and its last words."""
        tails = (excerpt(path, 800, from_end=True).strip() for path in (self.stdout, self.stderr))
        words = "\n".join(tail for tail in tails if tail)
        if self.command.wrapper and re.search("EROFS|read-only file system", words, re.IGNORECASE):
            words += "\nThe sandbox keeps that place read-only. To allow it, add it to the agent's sandbox_paths."
        if "\N{NO-BREAK SPACE}" in self.command.text:
            words += "\nThe command has a no-break space, as pasted text may. Replace it with a plain one."
        return f"{who} {self.ending}" + (f":\n{words}" if words else "")


class Shell:
    """Takes charge of all the children of this process, so a process has one Shell and uses it from one thread."""

    def __init__(self, tag: str, must_stop: Callable[[], bool]) -> None:
        descendants.adopt_orphans()
        os.environ[tag] = "1"
        self.tag = tag
        self.must_stop = must_stop
        self._strangers = set(descendants.children())  # such as the tee in `pawl run > >(tee log)`
        self._lingering: set[psutil.Process] = set()

    def run(self, command: ShellCommand, *, linger: bool = False, stoppable: bool = True) -> CommandResult:
        """When it ends, so does all that it started; with `linger`, that lives on until `end_lingering`."""
        if stoppable and self.must_stop():
            raise InterruptError
        logs = [CappedLog(command.log.with_suffix(suffix)) for suffix in (".stdout", ".stderr")]
        with (command.stdin or Path(os.devnull)).open("rb") as stdin:
            process = subprocess.Popen(
                [*command.wrapper, "bash", "-c", command.text],
                cwd=command.cwd,
                env={**command.env, self.tag: _LINGERING if linger else "1"},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        assert process.stdout
        assert process.stderr
        watcher = command.stop_policy.watcher
        pumps = [
            Pump(process.stdout, logs[0], command.secrets, watcher.sift if watcher else None),
            Pump(process.stderr, logs[1], command.secrets),
        ]
        code = None
        try:
            result = self._wait(process.pid, command, pumps, stoppable)
            code = result.code
        finally:
            if code is None and command.stop_policy.sigint_first:
                _interrupt(process.pid)
            process.returncode = code or 0  # reaped here, not by Popen
            if linger and code == 0:
                self._lingering = set(descendants.children())
            else:
                self._end(lambda child: linger or not self._lingers(child))
                for pump in pumps:
                    pump.join(descendants.GRACE)
        for pump in pumps:
            pump.check()
        full = full_disk(command.disk) if command.disk else None
        if full and command.needs_room:
            raise full
        for log in logs:
            log.save()
        return replace(result, disk_was_full=full is not None)

    @property
    def has_lingering(self) -> bool:
        descendants.reap()
        return any(_is_at_work(child) for child in descendants.children() if child not in self._strangers)

    def end_lingering(self) -> None:
        self._end(lambda child: True)

    def _wait(self, pid: int, command: ShellCommand, pumps: list[Pump], stoppable: bool) -> CommandResult:
        started = time.monotonic()
        watcher = command.stop_policy.watcher
        idle = command.stop_policy.idle_timeout
        delay = command.stop_policy.delay
        heard_at = started
        waited_by_then = 0.0
        while (code := descendants.reap().get(pid)) is None:
            elapsed = time.monotonic() - started
            if stoppable and self.must_stop():
                raise InterruptError
            if stop_reason := delay.look():
                return CommandResult(command, None, stop_reason)
            if elapsed - delay.stood_still >= command.timeout:
                return CommandResult(command, None)
            if (latest := max(pump.heard_at for pump in pumps)) > heard_at:
                heard_at = latest
                waited_by_then = delay.waited
            if idle and time.monotonic() - heard_at - (delay.waited - waited_by_then) >= idle:
                return CommandResult(command, None, f"printed nothing for {format_duration(idle)} (idle_timeout)")
            if watcher and (stop_reason := watcher.stop_reason()):
                return CommandResult(command, None, stop_reason)
            for pump in pumps:
                pump.check()
            time.sleep(min(_TICK, 0.0002 + elapsed / 20))
        return CommandResult(command, code)

    def _lingers(self, child: psutil.Process) -> bool:
        return child in self._lingering or descendants.variable(child, self.tag) == _LINGERING

    def _end(self, doomed: Callable[[psutil.Process], bool]) -> None:
        descendants.end(lambda: [c for c in descendants.children() if c not in self._strangers and doomed(c)])
        descendants.reap()


class IdleShell(Shell):
    """For a process that only reads a checkout, such as the server. It takes charge of no child, and runs nothing."""

    def __init__(self, tag: str) -> None:
        self.tag = tag
        self.must_stop = lambda: False

    def run(self, command: ShellCommand, *, linger: bool = False, stoppable: bool = True) -> CommandResult:
        raise AssertionError("only a runner runs commands")


def _is_at_work(process: psutil.Process) -> bool:
    """A sandbox's first process outlasts its last command by a moment, so only what runs inside it counts."""
    with suppress(psutil.NoSuchProcess):
        if process.name() == "bwrap":
            return any(map(_is_at_work, process.children()))
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _interrupt(leader: int) -> None:
    """Ctrl-C for a command's process group, but not for a sandbox around it, which would take the rest down unheard."""
    with suppress(psutil.Error, ProcessLookupError):
        top = psutil.Process(leader)
        for process in (top, *top.children(recursive=True)):
            if os.getpgid(process.pid) == leader and process.name() != "bwrap":
                process.send_signal(signal.SIGINT)
    give_up = time.monotonic() + descendants.GRACE
    while leader not in descendants.reap() and time.monotonic() < give_up:
        time.sleep(0.02)
