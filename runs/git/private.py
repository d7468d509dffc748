"""Git directories of Pawl's own, over the user's objects. None of the user's hooks, index or sparse rules apply."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from runs.files.atomic import naming
from runs.git.command import Git
from runs.git.repository import TOOL_CACHES, Repository
from runs.outages import waits_for_room

# Git 2.39 fails to add a file past bigFileThreshold while it batches fsyncs, which would hide the limit's own refusal.
_CONFIG = """\
[core]
repositoryformatversion = {version}
bigFileThreshold = 1024g
[user]
name = Pawl
email = pawl@localhost
[commit]
gpgsign = false
[tag]
gpgsign = false
[gc]
auto = 0
"""
_ABOUT_FETCHING = re.compile(
    r"(url|http|credential|protocol|ssh|lfs)\..*|remote\..*(?<!\.url)|core\.(sshcommand|askpass|gitproxy)"
)


def base_config(repository: Repository) -> str:
    config = _CONFIG.format(version=int(repository.object_format != "sha1"))
    if repository.object_format != "sha1":
        config += f"[extensions]\nobjectformat = {repository.object_format}\n"
    return config


@waits_for_room
def lay_out(repository: Repository, git_dir: Path, ignored: Sequence[str], files: Mapping[str, str]) -> None:
    """What `git init` makes, plus `files`, without the cost of a process."""
    contents = {name: os.fsencode(text) for name, text in {"config": base_config(repository), **files}.items()}
    for name in ("shallow", "info/attributes", "info/exclude"):
        source = repository.git_dir / name
        if source.exists():
            contents[name] = source.read_bytes()
        else:
            (git_dir / name).unlink(missing_ok=True)
    if exceptions := repository.line_endings.attributes:
        contents["info/attributes"] = exceptions.encode() + contents.get("info/attributes", b"")
    ours = os.fsencode("".join(f"\n{pattern}" for pattern in (*TOOL_CACHES, *ignored)))
    contents["info/exclude"] = contents.get("info/exclude", b"") + ours + b"\n"
    (git_dir / "refs").mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (git_dir / name).parent.mkdir(parents=True, exist_ok=True)
        with naming(git_dir / name):
            (git_dir / name).write_bytes(content)


def private_git(repository: Repository, git_dir: Path, work_tree: Path, ignored: Sequence[str] = ()) -> Git:
    lay_out(repository, git_dir, ignored, {"HEAD": "ref: refs/heads/unused\n"})
    env = {
        "GIT_DIR": str(git_dir),
        "GIT_WORK_TREE": str(work_tree),
        "GIT_OBJECT_DIRECTORY": str(repository.git_dir / "objects"),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_PARAMETERS": "",
        "GIT_LFS_SKIP_SMUDGE": "0",
    }
    return Git.at(work_tree, env | _ways_to_fetch(repository), repository.content_settings)


def _ways_to_fetch(repository: Repository) -> dict[str, str]:
    """The user's remotes and logins, by which git gets the LFS objects and the files of a partial clone that it lacks.

    As variables, since a command line is there for all to read.
    """
    settings = [(each.key, each.value) for each in repository.settings if _ABOUT_FETCHING.fullmatch(each.key)]
    settings += [(f"remote.{name}.url", url) for name, url in repository.remotes.items()]
    settings += [(f"remote.{name}.promisor", "true") for name in repository.promisors]
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env
