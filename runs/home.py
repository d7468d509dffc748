"""Where Pawl keeps its own data."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_data_path

FLAVORS = ("pawl", "autorize")  # the tools whose folders, such as .pawl/, hold experiments


def pawl_home() -> Path:
    return Path(os.environ.get("PAWL_HOME") or user_data_path("pawl")).expanduser().resolve()


def short_name(place: Path | str) -> str:
    """Stands for a path or a URL, in the name of a folder or of a variable."""
    return hashlib.sha256(os.fsencode(place)).hexdigest()[:16]
