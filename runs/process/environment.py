"""The environment that Pawl hands to the programs that it starts."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

# Set when Pawl is started from a hook or an alias. They would aim a checkout's git at the user's repository.
_GIT_LOCATION = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
_PAWLS_OWN = ("PAWL_DATABASE_URL", "PAWL_SECRET_KEY", "PAWL_TOKEN", "PAWL_API_TOKEN")
_PAWLS_TOKEN = re.compile(r"pawl_[0-9a-f]{48}")
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)


def inherited() -> dict[str, str]:
    withheld = _GIT_LOCATION + _PAWLS_OWN
    return {
        name: value for name, value in os.environ.items() if name not in withheld and not _PAWLS_TOKEN.search(value)
    }


def expand(table: Mapping[str, str], environment: Mapping[str, str]) -> dict[str, str]:
    """`$X` and `${X}` in each value, with nothing for a variable that isn't set."""
    return {
        name: _VARIABLE.sub(lambda found: environment.get(found[1] or found[2], ""), value)
        for name, value in table.items()
    }


def places(root: Path, paths: Iterable[str]) -> list[Path]:
    """Paths as a person writes them in a config: with `~` and `$X`, or from the repository's root."""
    return [root / os.path.expanduser(os.path.expandvars(path)) for path in paths]  # noqa: PTH111
