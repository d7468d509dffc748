"""A commit's submodules, and for each a repository on this machine that has the commit it names."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from runs.git import remote, urls
from runs.git.command import Git, GitError
from runs.git.repository import Repository
from runs.home import pawl_home, short_name


@dataclass(frozen=True)
class Submodule:
    path: str
    commit: str
    name: str = ""  # empty if .gitmodules doesn't list it
    url: str = ""
    is_switched_off: bool = False


class _ModuleWithoutFiles(Repository):
    """A repository under `.git/modules` whose folder of files is gone, as after `git submodule deinit`."""

    def __init__(self, git_dir: Path) -> None:
        super().__init__(git_dir)
        self.git = Git.at(git_dir, {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(git_dir)})


@lru_cache(maxsize=64)
def listed_in(repository: Repository, commit: str) -> list[Submodule]:
    """The commit's own submodules, without those nested in them."""
    entries = [entry.split("\t", 1) for entry in repository.git.entries("ls-tree", "-r", "-z", "--full-tree", commit)]
    links = {path: about.split()[2] for about, path in entries if about.startswith("160000")}
    declared = _declared(repository, commit)
    names = {
        path.rstrip("/"): key.removeprefix("submodule.").removesuffix(".path")
        for key, path in declared.items()
        if key.endswith(".path")
    }
    config = declared | repository.config
    found = []
    for path, link in links.items():
        name = names.get(path, "")
        url = config.get(f"submodule.{name}.url", "")
        if url:
            url = urls.whole(urls.beside(repository.upstream_url, url), repository.root)
        is_off = config.get(f"submodule.{name}.update") == "none" or config.get(f"submodule.{name}.active") == "false"
        found.append(Submodule(path, link, name, url, is_off))
    return found


@lru_cache(maxsize=256)
def source_of(repository: Repository, submodule: Submodule) -> Repository | None:
    """A repository with the submodule's commit, fetched if none here has it. None for one that is to stay empty."""
    # Named for the path, since an agent can edit the name and the URL.
    own_clone = pawl_home() / "submodules" / short_name(repository.git_dir / submodule.path)
    lacking = []
    for source in _nearby(repository, submodule, own_clone):
        with suppress(GitError):  # a broken one is no use
            if source.resolve(submodule.commit):
                return source
            lacking.append(source)
    if submodule.is_switched_off or not submodule.url:  # without a URL, it is an empty folder in every clone
        return None
    try:
        source = lacking[0] if lacking else remote.clone_into(own_clone, submodule.url)
        remote.fetch(source, submodule.url, [submodule.commit])
    except GitError as error:
        raise GitError(
            f"{repository.root}: the submodule {submodule.path} needs the commit {submodule.commit[:10]}, which can't "
            f"be fetched from {urls.without_credentials(submodule.url)}. Push that commit there, or run "
            "`git submodule update --init --recursive`. To do without the submodule, run "
            f"`git config submodule.{submodule.name}.update none`. The cause: {error}"
        ) from None
    return source


def _declared(repository: Repository, commit: str) -> dict[str, str]:
    """What .gitmodules says. A broken one says nothing, which matters only to a submodule that must be fetched."""
    with suppress(GitError):
        entries = repository.git.entries("config", "-z", "--no-includes", f"--blob={commit}:.gitmodules", "--list")
        return {key: value for key, _, value in (entry.partition("\n") for entry in entries)}
    return {}


def _nearby(repository: Repository, submodule: Submodule, own_clone: Path) -> Iterator[Repository]:
    """The submodule's repositories on this machine, the user's first."""
    folder = repository.root / submodule.path
    module = repository.git_dir / "modules" / submodule.name
    if (folder / ".git").is_file() or (folder / ".git/HEAD").exists():
        yield Repository(folder)
    if (
        submodule.name
        and ".." not in module.parts
        and not submodule.name.startswith("/")
        and (module / "HEAD").exists()
    ):
        yield _ModuleWithoutFiles(module)
    if own_clone.exists():
        yield Repository(own_clone)
