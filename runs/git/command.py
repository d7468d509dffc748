"""Calling git with no hooks, no prompts and a time limit."""

import errno
import os
import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from runs.durations import duration_from_environment
from runs.errors import PawlError
from runs.files.text import printable
from runs.git.watchdog import watched
from runs.outages import OutageError, full_disk, waits_for_room
from runs.process.environment import inherited

_TIMEOUT = 15 * 60
_CALL_A_REMOTE = ("clone", "fetch", "ls-remote", "push")
_DISK_FULL = re.compile("No space left on device|Out of diskspace|Disk quota exceeded")
# The remote is there, and would say the same again.
_FINAL_ANSWER = re.compile(
    r"\[rejected\]|non-fast-forward|not our ref|unadvertised object|couldn't find remote ref|bad object|checked out"
)
_ENVIRONMENT = {
    "GIT_AUTHOR_NAME": "Pawl",
    "GIT_AUTHOR_EMAIL": "pawl@localhost",
    "GIT_COMMITTER_NAME": "Pawl",
    "GIT_COMMITTER_EMAIL": "pawl@localhost",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    # A journal that outlives a power cut must not name a commit that didn't.
    "core.fsync": "committed,reference",
    "core.fsyncMethod": "batch",
    "color.ui": "false",
    "core.quotePath": "false",
    "gc.auto": "0",
}


class GitError(PawlError):
    pass


class RemoteError(GitError, OutageError):
    """The remote is away, doesn't answer, or can't serve just now."""


class DeclinedPushError(RemoteError):
    """The remote's hook has said no. That may be for its maintenance, but is more often a rule."""

    patience = 60


@dataclass(frozen=True)
class Git:
    cwd: Path
    env: Mapping[str, str]
    options: tuple[str, ...]

    @classmethod
    def at(cls, cwd: Path, env: Mapping[str, str] = {}, settings: Mapping[str, str] = {}) -> "Git":
        options = tuple(word for key, value in {**settings, **_SETTINGS}.items() for word in ("-c", f"{key}={value}"))
        return cls(cwd, {**inherited(), **_ENVIRONMENT, **env}, options)

    def using_index(self, index: Path) -> "Git":
        return Git(self.cwd, {**self.env, "GIT_INDEX_FILE": str(index)}, self.options)

    def with_settings(self, settings: Mapping[str, str]) -> "Git":
        options = (word for key, value in settings.items() for word in ("-c", f"{key}={value}"))
        return Git(self.cwd, self.env, (*self.options, *options))

    def without_fsync(self) -> "Git":
        """For an object that no file or ref will name."""
        return self.with_settings({"core.fsync": "none"})

    def __call__(self, *args: str, stdin: str = "", into: BinaryIO | None = None, may_be_absent: bool = False) -> str:
        """Git's output without its last newline. `may_be_absent` accepts the exit code 1 of a query with no answer."""
        leaves_a_part = into is not None or args[0] == "clone"  # which only the caller can clear away
        run = self._run if leaves_a_part else waits_for_room(self._run)
        return run(args, stdin, into, may_be_absent=may_be_absent)

    def entries(self, *args: str, may_be_absent: bool = False) -> list[str]:
        """The output of a command that was given `-z`."""
        return self(*args, may_be_absent=may_be_absent).split("\0")[:-1]

    def _run(self, args: tuple[str, ...], stdin: str, into: BinaryIO | None, *, may_be_absent: bool) -> str:
        calls_a_remote = args[0] in _CALL_A_REMOTE
        with (
            subprocess.Popen(
                ["git", *self.options, *args],
                cwd=self.cwd,
                env=self.env,
                stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
                stdout=into or subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for Pawl, which stops between calls
            ) as process,
            # Not communicate's own timeout, which waits for the exit by sleeping, and leaves a hung filter alive.
            watched(process.pid, _TIMEOUT, _silence_limit() if calls_a_remote else None),
        ):
            stdout, stderr = process.communicate(os.fsencode(stdin) or None)
        if process.returncode == -signal.SIGKILL and calls_a_remote:
            raise RemoteError(f"{self.cwd}: git {args[0]} hung, since the remote doesn't answer.")
        if process.returncode == -signal.SIGKILL:
            raise GitError(f"{self.cwd}: git {args[0]} hung, or was killed. Check the disk, memory and git's filters.")
        if process.returncode not in (0, int(may_be_absent)):
            said = (stdout or b"") + stderr if args[0] == "lfs" else stderr  # it names missing objects on stdout
            words = re.sub(r"(?<=://)[^/@\s]+@", "", printable(os.fsdecode(said[-2000:]))).strip()
            raise self._failure(args[0], words, into)
        return os.fsdecode(stdout or b"").removesuffix("\n")

    def _failure(self, command: str, words: str, into: BinaryIO | None) -> GitError | OSError:
        """Git doesn't always say that the disk is full, nor which disk, so each that it writes to is tried."""
        folders = [Path(self.env.get("GIT_OBJECT_DIRECTORY", self.cwd / ".git")), self.cwd]
        if into and isinstance(into.name, str):
            folders.append(Path(into.name).parent)
        message = f"{self.cwd}: git {command} failed: {words}"
        full = full_disk(*folders)
        if full or (_DISK_FULL.search(words) and command != "push"):  # a push fills only the remote's
            place = full.filename if full else str(folders[0])
            return OSError(errno.ENOSPC, f"git {command}: {os.strerror(errno.ENOSPC)}", place)
        if command not in _CALL_A_REMOTE or _FINAL_ANSWER.search(words):
            return GitError(message)
        return DeclinedPushError(message) if "hook declined" in words else RemoteError(message)


def _silence_limit() -> float:
    return duration_from_environment("PAWL_REMOTE_TIMEOUT", "60s")
