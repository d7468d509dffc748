"""Giving a checkout the line endings that the files have in the user's clone."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from runs.git.command import Git


@dataclass(frozen=True)
class LineEndings:
    settings: dict[str, str] = field(default_factory=dict)
    attributes: str = ""  # lines for info/attributes, for the files that differ from the rest


def of_clone(git: Git, config: Mapping[str, str]) -> LineEndings:
    """The user's settings, corrected by their files where those settings ask for CRLF.

    Git converts a file only when it writes it. So a script that the user wrote still has LF, and would break with CRLF.
    """
    settings = {key: config[key].lower() for key in ("core.autocrlf", "core.eol") if key in config}
    converts_all = settings.get("core.autocrlf") in ("true", "yes", "on", "1")
    if not converts_all and (settings.get("core.eol") != "crlf" or settings.get("core.autocrlf") == "input"):
        return LineEndings(settings)
    paths: dict[str, list[str]] = {"lf": [], "crlf": []}
    for entry in git.entries("ls-files", "-z", "--format=%(eolinfo:worktree)\t%(eolattr)\t%(path)"):
        ending, rule, path = entry.split("\t", 2)
        follows_settings = rule in ("text", "text=auto") or (converts_all and not rule)
        if follows_settings and ending in paths:
            paths[ending].append(path)
    rare = "lf"
    if len(paths["lf"]) > len(paths["crlf"]):
        rare = "crlf"
        settings = {"core.autocrlf": "input"} if converts_all else {}
    return LineEndings(settings, "".join(f"{_pattern(path)} text=auto eol={rare}\n" for path in paths[rare]))


def _pattern(path: str) -> str:
    """Matches that one path, whatever it holds."""
    literal = re.sub(r"[\\*?\[]", r"\\\g<0>", path)
    quoted = re.sub(rb"[^\w./-]", lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(literal))
    return f'"/{quoted.decode()}"'
