"""Caches of their own for the package managers in a sandbox, where the user's are read-only.

They last for one use of one checkout, so nothing that an agent or a candidate puts there reaches anyone else.
"""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runs.files.remove import remove

_DOWNLOADS = Path("/tmp/.downloads")  # in the sandbox's private /tmp


@dataclass(frozen=True)
class _Cache:
    variable: str
    usual: str  # where it is without the variable; CACHE stands for ~/.cache
    name: str
    is_read_after_setup: bool = False


_CACHES = (
    _Cache("npm_config_cache", "~/.npm", "npm"),
    _Cache("SPAWN_WRAP_SHIM_ROOT", "~/.node-spawn-wrap", "spawn-wrap"),  # where nyc 14 writes on each run
    _Cache("PNPM_HOME", "~/.local/share/pnpm", "pnpm"),
    _Cache("BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache", "bun"),
    _Cache("PIP_CACHE_DIR", "CACHE/pip", "pip"),
    _Cache("UV_CACHE_DIR", "CACHE/uv", "uv"),
    _Cache("YARN_GLOBAL_FOLDER", "~/.yarn/berry", "yarn", is_read_after_setup=True),
    _Cache("POETRY_CACHE_DIR", "CACHE/pypoetry", "poetry", is_read_after_setup=True),
    _Cache("CARGO_HOME", "~/.cargo", "cargo", is_read_after_setup=True),
    _Cache("GOPATH", "~/go", "go", is_read_after_setup=True),
    _Cache("GOMODCACHE", "~/go/pkg/mod", "go/pkg/mod", is_read_after_setup=True),
    _Cache("GOCACHE", "CACHE/go-build", "go-build", is_read_after_setup=True),
    _Cache("XDG_CACHE_HOME", "CACHE", "xdg", is_read_after_setup=True),
)
# These are within XDG_CACHE_HOME, and have no variable that can be set without harm to another tool or version.
_MOVED_WITH_XDG = {"yarn": "YARN_CACHE_FOLDER", "node": "COREPACK_HOME", "pnpm": "", "node-gyp": "", "virtualenv": ""}
_CARGO_SETTINGS = ("config", "config.toml", "credentials", "credentials.toml")


@dataclass(frozen=True)
class PackageCaches:
    """`folder` holds the caches that the checks read too. One that is within `writable` stays the user's own."""

    folder: Path
    writable: Sequence[Path]

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """What to add to a command's environment."""
        moved = {}
        for cache in _CACHES:
            place = _users(cache, env)
            if place.is_absolute() and not self._may_write(place):
                place = (self.folder if cache.is_read_after_setup else _DOWNLOADS) / cache.name
            moved[cache.variable] = str(place)
            if cache.variable.upper() in env:  # npm reads either case
                moved[cache.variable.upper()] = str(place)
        for name, variable in _MOVED_WITH_XDG.items():
            if env.get(variable, "").startswith("/") and not self._may_write(Path(env[variable])):
                moved[variable] = str(self.folder / "xdg" / name)
        return moved

    def renew(self, env: Mapping[str, str], project: Path) -> None:
        """Empty the folder, and link to what the user already has: settings, downloads and other tools' caches."""
        remove(self.folder)
        users = {cache.name: _users(cache, env) for cache in _CACHES}
        for name in ("xdg", "cargo"):
            (self.folder / name).mkdir(parents=True)
        for place in users["xdg"].glob("*"):
            if place.name not in _MOVED_WITH_XDG or self._may_write(place):
                (self.folder / "xdg" / place.name).symlink_to(place)
        for name in _CARGO_SETTINGS:
            if (users["cargo"] / name).exists():
                (self.folder / "cargo" / name).symlink_to(users["cargo"] / name)
        for name in ("cargo", "go"):
            _link_files(users[name] / "bin", self.folder / name / "bin")
        if (project / "Cargo.toml").exists():
            for part in ("registry/index", "registry/cache"):
                _link_files(users["cargo"] / part, self.folder / "cargo" / part)
        if (project / "go.mod").exists():
            _link_files(users["go/pkg/mod"] / "cache/download", self.folder / "go/pkg/mod/cache/download")

    def _may_write(self, place: Path) -> bool:
        return any(place.resolve().is_relative_to(path.resolve()) for path in self.writable)


def _users(cache: _Cache, env: Mapping[str, str]) -> Path:
    """Where the cache is outside the sandbox."""
    if given := env.get(cache.variable) or env.get(cache.variable.upper()):
        return Path(given)
    home = Path(env.get("HOME") or Path.home())
    start, _, rest = cache.usual.partition("/")
    return (home if start == "~" else Path(env.get("XDG_CACHE_HOME") or home / ".cache")) / rest


def _link_files(source: Path, target: Path) -> None:
    """Folders that can be added to, of links to files that can't be changed. So a build needs no network."""
    if source.is_dir():
        rewritten = shutil.ignore_patterns("*.lock", "list", "sumdb", ".git")
        shutil.copytree(source, target, ignore=rewritten, copy_function=lambda old, new: Path(new).symlink_to(old))
