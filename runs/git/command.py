"""Calling git with no hooks, no prompts and a time limit."""

import errno
import os
import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Timer
from typing import BinaryIO

from runs.errors import PawlError
from runs.files.text import printable
from runs.process.environment import inherited

_TIMEOUT = 15 * 60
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
        with subprocess.Popen(
            ["git", *self.options, *args],
            cwd=self.cwd,
            env=self.env,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=into or subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for Pawl, which stops between calls
        ) as process:
            # Not communicate's own timeout, which waits for the exit by sleeping, and leaves a hung filter alive.
            watchdog = Timer(_TIMEOUT, os.killpg, [process.pid, signal.SIGKILL])
            watchdog.daemon = True
            watchdog.start()
            try:
                stdout, stderr = process.communicate(os.fsencode(stdin) or None)
            finally:
                watchdog.cancel()
        if process.returncode == -signal.SIGKILL:
            raise GitError(f"{self.cwd}: git {args[0]} hung, or was killed. Check the disk, memory and git's filters.")
        if process.returncode not in (0, int(may_be_absent)):
            said = (stdout or b"") + stderr if args[0] == "lfs" else stderr  # it names missing objects on stdout
            words = re.sub(r"(?<=://)[^/@\s]+@", "", printable(os.fsdecode(said[-2000:]))).strip()
            if any(sign in words for sign in ("No space left on device", "Out of diskspace", "Disk quota exceeded")):
                raise OSError(errno.ENOSPC, f"git {args[0]}: {os.strerror(errno.ENOSPC)}", str(self.cwd))
            raise GitError(f"{self.cwd}: git {args[0]} failed: {words}")
        return os.fsdecode(stdout or b"").removesuffix("\n")

    def entries(self, *args: str, may_be_absent: bool = False) -> list[str]:
        """The output of a command that was given `-z`."""
        return self(*args, may_be_absent=may_be_absent).split("\0")[:-1]
