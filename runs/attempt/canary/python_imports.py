"""Where the checks' Python takes the project's code from.

With PYTHONPYCACHEPREFIX set, every Python that a command starts leaves a file for each module that it imports, under
the path of that module's source. That shows the imports whatever the interpreter, and however it was reached.
"""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from runs.attempt.own_code import OwnImports

_SITE_FOLDERS = ("site-packages", "dist-packages")
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")


def traced(command: str, trace: Path) -> str:
    """The command, made to record its imports in the folder `trace`."""
    return f"unset PYTHONDONTWRITEBYTECODE; export PYTHONPYCACHEPREFIX={shlex.quote(str(trace))}; {command}"


def imported(trace: Path) -> list[Path]:
    """The source files that were imported."""
    folders = (("/" / path.parent.relative_to(trace), path.name) for path in trace.rglob("*.pyc"))
    return [folder.resolve() / f"{name.partition('.')[0]}.py" for folder, name in folders]


def site_folders(files: Iterable[Path], commands: Iterable[str]) -> set[Path]:
    """Where the packages are installed: for these imports, and for the Pythons on the PATH or in the commands."""
    used = {folder for file in files for folder in file.parents if folder.name in _SITE_FOLDERS}
    programs = [*os.environ.get("PATH", "").split(os.pathsep), *re.findall(r"/[^\s'\"=]*/bin\b", " ".join(commands))]
    beside = (Path(folder).parent.glob("lib/python*/site-packages") for folder in programs if folder.startswith("/"))
    return used.union(site.resolve() for sites in beside for site in sites)


def places_named_in(site: Path) -> list[Path]:
    """The folders that the editable installs in `site` import from."""
    places = []
    for file in (*site.glob("*.pth"), *site.glob("*.egg-link")):
        lines = file.read_text(encoding="utf-8", errors="replace").splitlines()
        places += [Path(line.strip()) for line in lines if line.startswith("/")]
    for file in site.glob("__editable__*finder.py"):
        mapping = re.search(r"(?m)^MAPPING\b.*", file.read_text(encoding="utf-8", errors="replace"))
        places += [Path(package).parent for package in re.findall(r"'(/[^']+)'", mapping[0] if mapping else "")]
    return [place.resolve() for place in places]


@dataclass(frozen=True)
class PythonProject:
    """The Python source files of a commit."""

    root: Path  # the user's folder
    tracked: Collection[str]
    sources: Collection[str]

    def strays(self, files: Iterable[Path], tree: Path, is_cached: Callable[[str], bool]) -> dict[str, Path]:
        """The sources that were imported from another copy than the checkout `tree`, and that copy of each."""
        installable = {self._module_path(path): path for path in self.sources if self._is_packaged(path)}
        in_checkout = set()
        from_user = {}
        installed = {}
        for file in files:
            within = str(file.relative_to(tree)) if file.is_relative_to(tree) else None
            site = next((folder for folder in file.parents if folder.name in _SITE_FOLDERS), None)
            if site and (within is None or is_cached(within)):
                if path := installable.get(str(file.relative_to(site))):
                    installed[path] = file
            elif within:
                in_checkout.add(within)
            elif path := self._copy_of(file):
                from_user[path] = file
        # A tool may well use a release of the very package that it tests.
        return from_user | {path: file for path, file in installed.items() if path not in in_checkout}

    def own_imports(self, strays: Collection[str], sites: Iterable[Path]) -> OwnImports:
        """What to import from the checkout: these sources, and all that the sites take from the user's folder."""
        places = {place for site in sites for place in places_named_in(site)}
        folders = {folder for folder in map(self.import_folder, self.sources) if self.root / folder in places}
        folders |= set(map(self.import_folder, strays))
        names = set()
        for path in self.sources:
            folder = self.import_folder(path)
            name, _, rest = self._module_path(path).partition("/")
            # A folder with no __init__.py may be a namespace that others share, and a loose file a mere script.
            is_importable = rest == "__init__.py" or (not rest and (folder != "." or path in strays))
            if folder in folders and is_importable:
                names.add(name.removesuffix(".py"))
        return OwnImports(folders=sorted(folders), names=sorted(names))

    def untracked(self, files: Iterable[Path], imports: OwnImports) -> list[str]:
        """What the project's packages hold in the user's folder and in no checkout: generated and compiled modules."""
        packages = [self.root / folder / name for folder in imports.folders for name in imports.names]
        held = [file for file in files if any(map(file.is_relative_to, packages))]
        held += [file for package in packages for file in package.rglob("*.so")]
        return sorted({str(file.relative_to(self.root)) for file in held}.difference(self.tracked))

    def import_folder(self, path: str) -> str:
        """The folder that must be on Python's path for the source to be imported."""
        for folder in PurePosixPath(path).parents:
            if folder.name == "src" and str(folder / "__init__.py") not in self.tracked:
                return str(folder)
        parents = PurePosixPath(path).parents
        packages = [folder for folder in parents[:-1] if str(folder / "__init__.py") in self.tracked]
        return str(packages[-1].parent if packages else parents[0])

    def _module_path(self, path: str) -> str:
        return str(PurePosixPath(path).relative_to(self.import_folder(path)))

    def _is_packaged(self, path: str) -> bool:
        """Whether the source lies where a project's own package does, unlike a vendored copy of another's."""
        folder = PurePosixPath(self.import_folder(path))
        project = folder.parent if folder.name in ("src", "lib", "python") else folder
        return any(str(project / name) in self.tracked for name in _MANIFESTS)

    def _copy_of(self, file: Path) -> str | None:
        """The source that the file is, in the user's folder or in another clone or worktree of the project."""
        clone = self.root if file.is_relative_to(self.root) else _clone_holding(file)
        if clone is None or (path := str(file.relative_to(clone))) not in self.sources:
            return None
        return path if clone == self.root or self._is_packaged(path) else None


def _clone_holding(file: Path) -> Path | None:
    return next((folder for folder in file.parents if os.path.lexists(folder / ".git")), None)
