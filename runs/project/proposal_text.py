"""Writing a proposed project file, with a comment for each key."""

import json
from typing import Any

_WIDEST_LINE = 110
# Each key's comment, and the value that is shown, commented out, where none is proposed.
_KEYS: dict[str, tuple[str, object]] = {
    "target": ("The branch that work starts from, as fetched, and returns to. Unset: HEAD.", "main"),
    "workdir": ("The folder in which commands run.", None),
    "setup": ("Runs first in each checkout.", "make deps"),
    "setup_cache": ("While key_paths are unchanged, setup is skipped and paths are restored. Build in the gate.", None),
    "gate": ("Must pass before a change is kept.", "make test"),
    "test_paths": ("What counts as a test.", None),
    "protect": ("Never changed by an agent.", ["ci/**"]),
    "copy_paths": ("Ignored files that are copied from your folder into each checkout.", [".env"]),
}
_NO_WORKER = """\
# [roles.worker]
# command = "bash agent.sh {prompt_file}"   # any command that edits its current folder; or: preset = "claude"
# sandbox = true                            # confine every command to its checkout\
"""


def as_commented_toml(keys: dict[str, Any], tools: list[str]) -> str:
    """The text of a project file that has these keys."""
    found = f" Proposed for {', '.join(tools)}." if tools else ""
    parts = [f"# Every mission and experiment here inherits these keys, and its own keys win.{found}"]
    for key, (comment, example) in _KEYS.items():
        if key in keys:
            parts.append(f"# {comment}\n{_lines(key, keys[key])}")
        elif example:
            parts.append(f"# {comment}\n# {_lines(key, example)}")
    if worker := keys.get("roles", {}).get("worker"):
        lines = [_lines(key, value) for key, value in worker.items()]
        parts.append(
            "\n".join(["# The agent. The sandbox confines commands to their checkout.", "[roles.worker]", *lines])
        )
    else:
        parts.append(_NO_WORKER)
    return "\n\n".join(parts) + "\n"


def as_toml(value: object) -> str:
    """A text, a truth value or a list of texts, on one line. JSON spells these as TOML does."""
    return json.dumps(value, ensure_ascii=False)


def _lines(key: str, value: object) -> str:
    """A table is written with dotted keys, so that a key which is added below it still stands at the top level."""
    if isinstance(value, dict):
        return "\n".join(_lines(f"{key}.{inner}", entry) for inner, entry in value.items())
    line = f"{key} = {as_toml(value)}"
    if isinstance(value, list) and len(line) > _WIDEST_LINE:
        return "\n".join([f"{key} = [", *(f"    {as_toml(entry)}," for entry in value), "]"])
    return line
