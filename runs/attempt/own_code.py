"""Making the commands in a checkout use its code, where their environment would lead them to the user's folder."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from runs.files.documents import Document

# Not PATH: Pawl finds bash and bubblewrap on it, and an agent must not be able to supply those.
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH", "CPATH", "GOWORK")
_BUILD_FOLDERS = {"CARGO_TARGET_DIR": "target", "CARGO_BUILD_TARGET_DIR": "target", "UV_PROJECT_ENVIRONMENT": ".venv"}
_GUARD = ".git/pawl-imports"


class OwnImports(Document):
    """The Python code that is also installed outside the checkouts, as the canary found."""

    folders: list[str] = []  # to import from, from the repository's root
    names: list[str] = []  # the packages and modules in them, which may come from nowhere else

    def install(self, tree: Path) -> None:
        """Put the guard on these imports into a checkout that has just been reset."""
        if self.folders:
            (tree / _GUARD).mkdir()
            shutil.copy(Path(__file__).with_name("import_guard.py"), tree / _GUARD / "sitecustomize.py")
            (tree / _GUARD / "names").write_text("\n".join(self.names), encoding="utf-8")
            (tree / _GUARD / "folders").write_bytes(b"\0".join(os.fsencode(tree / each) for each in self.folders))


def aimed_at(tree: Path, env: Mapping[str, str], root: Path, imports: OwnImports) -> dict[str, str]:
    """The environment, with the checkout `tree` in place of the repository at `root` and of shared build folders."""
    aimed = dict(env)
    for name in _SEARCH_PATHS:
        if env.get(name):
            aimed[name] = os.pathsep.join(_counterpart(entry, root, tree) for entry in env[name].split(os.pathsep))
    for name, folder in _BUILD_FOLDERS.items():
        if env.get(name, "").startswith("/"):
            aimed[name] = str(tree / folder)
    if imports.folders:
        ours = [str(tree / folder) for folder in (_GUARD, *imports.folders)]
        aimed["PYTHONPATH"] = os.pathsep.join(filter(None, (*ours, aimed.get("PYTHONPATH"))))
    return aimed


def _counterpart(entry: str, root: Path, tree: Path) -> str:
    """The same place in the checkout, if the entry is in the repository and the checkout has it too."""
    if not entry.startswith("/"):
        return entry
    place = Path(os.path.realpath(entry))
    if place.is_relative_to(root) and (ours := tree / place.relative_to(root)).exists():
        return str(ours)
    return entry
