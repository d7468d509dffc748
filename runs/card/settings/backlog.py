"""Reading phase-golem's backlog, and choosing which of its items become cards."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict

from runs.card.settings.spec import Name, Prose
from runs.errors import ConfigError
from runs.files.text import join_truncated, printable, read_text
from runs.toml_schema import AnyCase, Table, validate

BACKLOG_FILE = ".task-golem/tasks.jsonl"
_ARCHIVE = "archive.jsonl"  # beside the backlog. Finished items are moved there
_TITLE_CHARS = 300


def _filled(text: str) -> str:
    if not text:
        raise ValueError("is empty. Fill it in")
    return text


class BacklogItem(Table):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Name
    title: Annotated[Prose, AfterValidator(_filled)]
    status: Annotated[Literal["todo", "doing", "blocked", "done"], AnyCase]
    description: Prose = ""
    dependencies: list[Name] = []
    priority: int = 0
    blocked_reason: Prose = ""

    def card(self, needs: list[str]) -> dict[str, Any]:
        """Its keys as a card. The brief says so if the item isn't simply to do."""
        remarks = {
            "doing": "The backlog says that work on this has begun.",
            "blocked": f"The backlog says that this is blocked. {self.blocked_reason}".strip(),
        }
        long_title = self.title if len(self.title) > _TITLE_CHARS else ""
        brief = "\n\n".join(filter(None, (remarks.get(self.status), long_title, self.description)))
        return {"key": self.id, "title": self.title[:_TITLE_CHARS], "brief": brief, "needs": needs}


@dataclass(frozen=True)
class BacklogChoice:
    cards: list[dict[str, Any]]
    held: dict[str, str]  # the items that can't be proposed yet, each with the one that it waits for

    @property
    def held_words(self) -> str:
        waits = [f"{item} needs {needed}" for item, needed in self.held.items()]
        return f"Left for a later import: {join_truncated(waits)}, which is not done." if waits else ""


def read_backlog(path: Path) -> list[BacklogItem]:
    """The unfinished items, the most urgent first. Each keeps only the dependencies that are unfinished too."""
    if not path.exists():
        raise ConfigError("there is no such file. Give the path of a backlog of phase-golem's.", source=path)
    items: dict[str, BacklogItem] = {}
    lines: dict[str, int] = {}
    for number, fields in _entries(path):
        item = validate(BacklogItem, fields, f"{path}: line {number}")
        if item.id in items:
            raise _at(path, number, f"the id {item.id} is on line {lines[item.id]} too. Rename one.")
        items[item.id] = item
        lines[item.id] = number
    unfinished = {item.id: item for item in items.values() if item.status != "done"}
    _require_dependencies(unfinished, lines, path)
    graph = {key: [each for each in item.dependencies if each in unfinished] for key, item in unfinished.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"the dependencies make a cycle: {' -> '.join(cycle)}. Remove one of them."
        raise _at(path, lines[cycle[0]], message) from None
    pruned = [item.model_copy(update={"dependencies": graph[key]}) for key, item in unfinished.items()]
    return sorted(pruned, key=lambda item: -item.priority)


def choose(
    items: list[BacklogItem], *, imported: Collection[str], done: Collection[str], in_plan: Collection[str]
) -> BacklogChoice:
    """The cards for the items that aren't `imported` yet.

    Of the imported, some are `done`, and some are `in_plan`, which the new cards join. A card can't need one of another
    mission, so an item that depends on any other is held back.
    """
    new = {item.id: item for item in items if item.id not in imported}
    needs = {key: [each for each in dict.fromkeys(item.dependencies) if each not in done] for key, item in new.items()}
    available = set(in_plan)
    held = {}
    for key in TopologicalSorter(needs).static_order():
        if key not in new:
            continue
        if lacking := [each for each in needs[key] if each not in available]:
            held[key] = lacking[0]
        else:
            available.add(key)
    return BacklogChoice([item.card(needs[key]) for key, item in new.items() if key not in held], held)


def _require_dependencies(unfinished: dict[str, BacklogItem], lines: dict[str, int], path: Path) -> None:
    """Each must be in the backlog or its archive."""
    elsewhere = [(item, each) for item in unfinished.values() for each in item.dependencies if each not in lines]
    archive = path.with_name(_ARCHIVE)
    archived = {str(fields.get("id")) for _, fields in _entries(archive)} if elsewhere and archive.exists() else set()
    for item, dependency in elsewhere:
        if dependency not in archived:
            message = f"{item.id} depends on {dependency}, which is neither here nor in {_ARCHIVE}. Correct that."
            raise _at(path, lines[item.id], message)


def _entries(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line after the first, with its number, and without its nulls."""
    lines = [(number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    for number, line in lines:
        fields = _object(line, path, number)
        if number == lines[0][0]:
            _require_version(fields, path, number)
        else:
            yield number, {key: value for key, value in fields.items() if value is not None}


def _object(line: str, path: Path, number: int) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg}, at column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
        raise _at(path, number, f"not valid JSON ({cause}). Correct the line, or remove it.") from None
    if not isinstance(fields, dict):
        raise _at(path, number, "not a JSON object. Correct the line, or remove it.")
    return fields


def _require_version(header: dict[str, Any], path: Path, number: int) -> None:
    if "schema_version" not in header:
        raise _at(path, number, 'a backlog begins with the line {"schema_version":1}. Add it.')
    if header["schema_version"] != 1:
        version = printable(json.dumps(header["schema_version"]))
        raise _at(path, number, f"schema_version is {version}, and Pawl reads only 1. Look for a newer Pawl.")


def _at(path: Path, number: int, message: str) -> ConfigError:
    return ConfigError(message, source=path, place=f"line {number}")
