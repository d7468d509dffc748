"""The addresses of remotes: URLs, `user@host:path`, and paths on this machine."""

import re
from pathlib import Path


def whole(url: str, root: Path) -> str:
    """The address with a relative path made absolute, so that it means the same in any folder."""
    is_path = ":" not in url.partition("/")[0]
    return str((root / url).resolve()) if is_path and not url.startswith("~") else url


def without_credentials(url: str) -> str:
    """Over SSH the user's name stays. Anywhere else the name, or the query, may be a token."""
    if re.match(r"[a-z+]*ssh[a-z+]*://", url):
        return re.sub(r"(?<=://)([^/:@]*):[^/]*@", r"\1@", url, count=1)
    if re.search(r"https?://", url):
        url = url.partition("?")[0]
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)


def beside(base: str, url: str) -> str:
    """A submodule's address. One that starts with `./` or `../` is relative to `base`, its parent's remote."""
    if not url.startswith(("./", "../")):
        return url
    folder = base.rstrip("/") + "/"
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            folder = re.sub(r"[^/:]+/$", "", folder)
    return (folder + url).rstrip("/")
