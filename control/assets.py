"""The folders that stand at the top of a checkout, and inside this package in a wheel."""

from pathlib import Path


def assets(name: str) -> Path:
    package = Path(__file__).resolve().parent
    return package / "bundled" / name if (package / "bundled").is_dir() else package.parent / name
