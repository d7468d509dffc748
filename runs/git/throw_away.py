"""The `.git` that commands see in a checkout. It looks like the user's, and nothing done to it lasts."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from runs.files.remove import remove
from runs.git import urls
from runs.git.private import base_config, lay_out
from runs.git.repository import Repository

_NO_PUSH = "/dev/null/Pawl-checkouts-do-not-push"
_MARKER = "pawl-throw-away"


def renew(repository: Repository, git_dir: Path, commit: str, branch: str, ignored: Sequence[str]) -> None:
    """Make `git_dir` anew, with HEAD at the commit: on `branch`, or detached if that is empty."""
    files = {
        "config": base_config(repository) + _config_text(_settings(repository, git_dir, branch)),
        _MARKER: "",
        "packed-refs": repository.refs.lstrip(),
        "objects/info/alternates": f"{repository.git_dir / 'objects'}\n",
        **{name: f"ref: {target}\n" for name, target in repository.remote_heads.items()},
    }
    if branch:
        files |= {"HEAD": f"ref: refs/heads/{branch}\n", f"refs/heads/{branch}": f"{commit}\n"}
    else:
        files["HEAD"] = f"{commit}\n"
    folders = {str(folder) for name in (*files, "info/exclude") for folder in Path(name).parents}
    _empty(git_dir, {*folders, "hooks"})
    lay_out(repository, git_dir, ignored, files)
    (git_dir / "hooks").mkdir(exist_ok=True)


def is_one(git_dir: Path) -> bool:
    """Whether Pawl made this `.git`. Below the top of a checkout it is a submodule's, wherever that was moved to."""
    return os.access(git_dir / _MARKER, os.F_OK, follow_symlinks=False)


def add_settings(git_dir: Path, settings: Iterable[tuple[str, str]]) -> None:
    with (git_dir / "config").open("ab") as file:
        file.write(os.fsencode(_config_text(settings)))


def _config_text(settings: Iterable[tuple[str, str]]) -> str:
    """Keys such as `remote.origin.url` and their values, as git's config file has them."""
    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, has_subsection, name = rest.rpartition(".")
        header = f"{section} {_quoted(subsection)}" if has_subsection else section
        lines.append(f"[{header}]\n{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _settings(repository: Repository, git_dir: Path, branch: str) -> list[tuple[str, str]]:
    # Without lfs.storage: LFS finds the user's objects through the alternates, and so can't prune them.
    settings = [(key, value) for key, value in repository.content_settings.items() if key != "lfs.storage"]
    # Or an installer would write to the folder that the user's repositories share. Not always: some refuse the key.
    if repository.has_shared_hooks:
        settings.append(("core.hooksPath", str(git_dir / "hooks")))
    return settings + _remotes(repository) + _upstreams(repository, branch)


def _remotes(repository: Repository) -> list[tuple[str, str]]:
    """The user's remotes, to fetch from and never to push to."""
    settings = []
    for name, address in repository.remotes.items():
        url = urls.without_credentials(address)
        settings += [
            (f"remote.{name}.url", url),
            (f"remote.{name}.pushurl", _NO_PUSH),
            (f"url.{_NO_PUSH}/.pushInsteadOf", url),
            (f"remote.{name}.lfspushurl", _NO_PUSH),
            ("lfs.pushurl", _NO_PUSH),
        ]
        copied = (f"remote.{name}.fetch", f"remote.{name}.partialclonefilter")
        settings += [(setting.key, setting.value) for setting in repository.settings if setting.key in copied]
        if name in repository.promisors:
            settings.append((f"remote.{name}.promisor", "true"))
    return settings


def _upstreams(repository: Repository, branch: str) -> list[tuple[str, str]]:
    """What each branch tracks. The checkout's own tracks what the user's current one does."""
    config = repository.config
    names = [
        key[len("branch.") : -len(".merge")] for key in config if key.startswith("branch.") and key.endswith(".merge")
    ]
    models = {name: name for name in names}
    if branch and repository.current_branch in models:
        models[branch] = repository.current_branch
    settings = []
    for name, model in models.items():
        remote = config.get(f"branch.{model}.remote", "")
        if remote == "." or remote in repository.remotes:  # anything else is a URL, which may hold a password
            settings += [(f"branch.{name}.remote", remote), (f"branch.{name}.merge", config[f"branch.{model}.merge"])]
    return settings


def _empty(path: Path, kept: set[str], name: str = ".") -> None:
    """Delete all but the folders that would only be made again, which is slow on a journalling file system."""
    if name not in kept or path.is_symlink() or not path.is_dir() or not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        remove(path)
        return
    for child in list(path.iterdir()):
        _empty(child, kept, f"{name}/{child.name}".removeprefix("./"))
