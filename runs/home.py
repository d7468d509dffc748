"""Where Pawl keeps its own data."""

import os
from pathlib import Path

from platformdirs import user_data_path


def pawl_home() -> Path:
    return Path(os.environ.get("PAWL_HOME") or user_data_path("pawl")).expanduser().resolve()
