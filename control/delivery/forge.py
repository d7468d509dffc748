"""Which repository of which forge a remote is."""

import re
import subprocess
from contextlib import suppress
from typing import NamedTuple

from runs.git import remote
from runs.git.repository import Repository

GITHUB = "github.com"
_NAME = r"(?P<owner>[^:]+?)/(?P<name>[^/:]+?)(?:\.git)?/?"
_WEB_ADDRESS = re.compile(rf"(?:https?|git)://(?:[^/]*@)?(?:www\.)?(?P<host>\w[^/:]*)(?::\d+)?/{_NAME}")
_SSH_ADDRESS = re.compile(rf"(?:[a-z+]*ssh[a-z+]*://)?(?:[^/]*@)?(?P<host>\w[^/:]*)(?:(?::\d+)?/(?!/)|:/?(?!/)){_NAME}")


class ForgeRepository(NamedTuple):
    host: str
    owner: str
    name: str

    def __str__(self) -> str:
        """As `gh --repo` takes it."""
        return self.path if self.host == GITHUB else f"{self.host}/{self.path}"

    @property
    def path(self) -> str:
        return f"{self.owner}/{self.name}"


def parse_address(address: str) -> ForgeRepository | None:
    """None for a folder on this machine, or another address that has no owner and name."""
    is_a_folder = ":" not in address.partition("/")[0]
    found = None if is_a_folder else _WEB_ADDRESS.fullmatch(address) or _SSH_ADDRESS.fullmatch(address)
    if found is None:
        return None
    host = found["host"].lower()
    return ForgeRepository(GITHUB if host.endswith(f".{GITHUB}") else host, found["owner"], found["name"])


def repository_at(
    repository: Repository, remote_name: str | None, *, for_pushing: bool = False
) -> ForgeRepository | None:
    """What a remote, given by its name or address, is on its forge."""
    if not remote_name:
        return None
    written = repository.remotes.get(remote_name, remote_name)
    push_address = repository.config.get(f"remote.{remote_name}.pushurl", "") if for_pushing else ""
    expanded = remote.url_of(repository, remote_name) or ""  # by `insteadOf`, as from `gh:owner/name`
    found = list(filter(None, map(parse_address, (push_address, written, expanded))))
    if not found:
        return None
    best = next((each for each in found if "." in each.host), found[-1])
    return best if best.host == GITHUB else best._replace(host=_behind_ssh_alias(best.host))


def _behind_ssh_alias(host: str) -> str:
    """People with two accounts reach GitHub by a name from their SSH config, such as `github-work`."""
    with suppress(OSError, subprocess.SubprocessError):
        settings = subprocess.run(["ssh", "-G", host], capture_output=True, text=True, timeout=10).stdout
        if re.search(r"^hostname (ssh\.)?github\.com$", settings, re.MULTILINE):
            return GITHUB
    return host
