"""Commands' output, cut to a size that keeps a page quick."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from control.models import Attempt, Experiment
from runs.agents.transcript import TranscriptEntry, read_transcript
from runs.attempt.agent import AgentNote
from runs.files.text import excerpt

_COMMANDS = {
    "setup": "Setup",
    "agent": "Agent",
    "script-rerun": "The script again",
    "teardown": "Teardown",
    "judge-setup": "Judge's setup",
    "gate": "Gate",
    "gate-rerun": "Gate again",
    "gate-tests": "Gate with only the change's tests",
    "gate-tests-rerun": "Gate with only the change's tests, again",
    "gate-base": "Gate without the change",
    "gate-base-rerun": "Gate without the change, again",
    "quick": "Quick scorer",
    "score": "Scorer",
    "guard": "Guard",
    "judge-teardown": "Judge's teardown",
    "summarize": "Summarizer",
}
CHECKS = [command for command in _COMMANDS if command != "agent"]
_LIVE_BYTES = 6000
_LIVE_EVENT_BYTES = 300_000
_LIVE_ENTRIES = 20
_LANE_CHARS = 1000


@dataclass(frozen=True)
class Stream:
    title: str
    name: str
    size: int
    text: str
    entries: list[TranscriptEntry] | None = None  # in place of the text, for an agent whose output is events


def streams(folder: Path, commands: Iterable[str], size: int) -> list[Stream]:
    """The last `size` bytes of each stream that isn't empty, in the order that the commands run."""
    return [
        Stream(title, path.name, length, excerpt(path, size, from_end=True).rstrip())
        for title, path, length in _written(folder, commands)
    ]


def live_output(experiment: Experiment, attempt: Attempt | None) -> list[Stream]:
    return tails(attempt.folder if attempt else experiment.folder.baseline)


def tails(folder: Path) -> list[Stream]:
    found = streams(folder, _COMMANDS, _LIVE_BYTES)
    for index, stream in enumerate(found):
        if stream.name == "agent.stdout" and (note := AgentNote.beside(folder)) and note.format:
            entries = read_transcript(folder / stream.name, note.reader(), last_bytes=_LIVE_EVENT_BYTES)
            found[index] = replace(stream, entries=entries[-_LIVE_ENTRIES:])
    return found


def latest_words(folder: Path) -> str:
    """The end of the agent's output, for a small box."""
    last = next((stream for stream in tails(folder) if stream.name.startswith("agent")), None)
    if last is None or last.entries is None:
        return last.text[-_LANE_CHARS:] if last else ""
    return "\n".join(f"{entry.tool} {entry.gist}" if entry.tool else entry.text for entry in last.entries)[
        -_LANE_CHARS:
    ]


def output_stamp(experiment: Experiment) -> object:
    """Changes whenever a running experiment prints."""
    folder = experiment.folder
    stamps: list[object] = []
    if experiment.is_running:
        lanes = experiment.attempts.filter(fan_in__isnull=False, fan_in__collapsed_at=None)
        numbers = lanes.values_list("number", flat=True) or [experiment.iter_in_progress]
        stamps += [list(_written(folder.iteration(n) if n else folder.baseline, _COMMANDS)) for n in numbers]
    return stamps


def title_of(command: str, suffix: str) -> str:
    """The heading of a command's stdout or stderr."""
    title = _COMMANDS.get(command, command.replace("guard-", "Guard "))
    return f"{title} (stderr)" if suffix == "stderr" else title


def _written(folder: Path, commands: Iterable[str]) -> Iterator[tuple[str, Path, int]]:
    for command in _with_each_guard(folder, commands):
        for suffix in ("stdout", "stderr"):
            path = folder / f"{command}.{suffix}"
            if path.is_file() and not path.is_symlink() and (size := path.stat().st_size):
                yield title_of(command, suffix), path, size


def _with_each_guard(folder: Path, commands: Iterable[str]) -> Iterator[str]:
    """The guards' logs are numbered."""
    for command in commands:
        if command == "guard":
            yield from sorted({path.stem for path in folder.glob("guard-*.std???")})
        else:
            yield command
