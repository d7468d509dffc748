"""Which new files are what a tool left behind, and nobody's work. Decisions only: no clock, file or process."""

import posixpath
import re
from collections.abc import Collection
from fnmatch import translate

from runs.git.changes import folders_of
from runs.git.repository import TOOL_CACHES

INSTALLED = "installed packages or a tool's cache"
CORE_DUMP = "a core dump"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))


_FILES = {
    "left by a patch or a merge": _any_of("*.orig", "*.rej", "*_BACKUP_[0-9]*", "*_BASE_[0-9][0-9][0-9]*"),
    "a backup or an editor's swap file": _any_of("*~", "*.bak", "*.sw[op]", ".*.sw[a-n]", "#*#", ".#*", "*.kate-swp"),
    "a tool's log or state": _any_of(
        "nohup.out",
        "npm-debug.log*",
        "pnpm-debug.log*",
        "yarn-debug.log*",
        "yarn-error.log",
        "hs_err_pid*.log",
        "*.stackdump",
        "gmon.out",
        ".coverage",
        ".coverage.*.*",
        ".aider.chat.history.md",
        ".aider.input.history",
        ".nfs[0-9a-f][0-9a-f][0-9a-f][0-9a-f]*",
        "Thumbs.db",
    ),
}
_INSTALLED_FOLDERS = _any_of(
    "node_modules", ".venv", "__pypackages__", ".pnpm-store", ".eggs", "*.egg-info", ".nyc_output", ".ipynb_checkpoints"
)
INSTALLED_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})  # in such a folder, of any name
_OF_A_VIRTUALENV = ("pyvenv.cfg", "bin/", "include/", "lib/", "lib64", "share/")
_TOOL_CACHE = _any_of(*TOOL_CACHES)
_CORE_DUMP = re.compile(r"(vg)?core(\..+)?|.+\.core")
_GENERATED = re.compile(
    r"(^|/)(_?build|dist|out|target|obj|coverage|htmlcov|logs?|te?mp|\.[^/]+)/"
    r"|(^|/)\.env[^/]*$|\.(o|a|so|dylib|class|log|tmp|db|sqlite3?|pem|key)$"
)


def is_tool_cache(path: str) -> bool:
    """Whether it is one of the caches that are dropped without a word, such as `__pycache__`."""
    return any(map(_TOOL_CACHE.match, path.split("/")))


def is_installed_folder(name: str) -> bool:
    """Whether a folder with this name was made by a package manager or a build tool."""
    return bool(_INSTALLED_FOLDERS.match(name))


def may_be_core_dump(name: str) -> bool:
    return bool(_CORE_DUMP.fullmatch(name))


def is_core_dump(start: bytes) -> bool:
    """Whether a file that starts so is one. The name can't tell: `core` is also a good name for a program."""
    return start[:4] == b"\x7fELF" and start[16:18] in (b"\x04\x00", b"\x00\x04")


def looks_generated(path: str) -> bool:
    """Whether a file that used to be ignored is, by its name, a build's output or a machine's own settings."""
    return bool(_GENERATED.search(path))


def litter_among(new: Collection[str], tracked: Collection[str] = ()) -> dict[str, str]:
    """The new files and folders that are litter, and why.

    A folder that the repository tracks is not, nor a file in a subfolder that tracks others of its kind: a fixture.
    """
    tracked_folders = {folder for path in tracked for folder in folders_of(path)}
    fixtures = {(posixpath.dirname(path), _why_litter(path)) for path in tracked if "/" in path}
    litter = {}
    for path in new:
        if folder := _installed_folder(path):
            if folder.rstrip("/") not in tracked_folders:
                litter[folder] = INSTALLED
        elif (why := _why_litter(path)) and (posixpath.dirname(path), why) not in fixtures:
            litter[path] = why
    if "pyvenv.cfg" in new:  # made at the root, among the project's own files
        litter |= {path: INSTALLED for path in new if path.startswith(_OF_A_VIRTUALENV)}
    return litter


def _installed_folder(path: str) -> str | None:
    for folder in folders_of(path):
        if is_installed_folder(posixpath.basename(folder)):
            return f"{folder}/"
    folder, name = posixpath.split(path)
    if is_installed_folder(name):  # a link in the folder's place
        return path
    return f"{folder}/" if folder and name in INSTALLED_MARKERS else None


def _why_litter(path: str) -> str | None:
    name = posixpath.basename(path)
    return next((why for why, names in _FILES.items() if names.match(name)), None)
