"""Showing a run: a live line on a terminal, plain lines in a pipe."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from control.cli.reports import OUTCOME_STYLES, best_line, held_words
from runs.agents.transcript import read_transcript
from runs.attempt.agent import AgentNote
from runs.attempt.events import STEP_WORDS, Listener, LoggedEvent, Step
from runs.durations import format_duration
from runs.experiment.records.folder import Folder
from runs.experiment.records.formatting import LANE_WAITS
from runs.experiment.records.stops import FAILURES, FINISHES, Reason, Stop
from runs.experiment.results.headline import read_headline
from runs.experiment.results.status import read_status
from runs.files.text import printable


@contextmanager
def display(folder: Folder) -> Iterator[Listener]:
    if not sys.stdout.isatty():
        yield _print_plainly
        return
    ticker = _Ticker(folder)
    with Live(ticker, console=ticker.console, transient=True, refresh_per_second=8):
        yield ticker.hear


def farewell(folder: Folder, stop: Stop) -> None:
    message = printable(stop.message)
    if stop.reason in FAILURES:
        _say(f"error: {message}", sys.stderr)
        return
    _say(f"{message[0].upper()}{message[1:]}.", sys.stdout)
    if state := read_status(folder).state:
        headline = read_headline(folder, state)
        _say(f"Best: {best_line(state, headline)}", sys.stdout)
        for line in filter(None, (headline.warning, *headline.notes)):
            _say(line, sys.stdout)
        if state.held:
            _say(f"Held: {held_words(state)}", sys.stdout)
        if state.spent.usage.tokens is not None:
            _say(f"Spent: {state.spent.words}", sys.stdout)
        if headline.best_iter:
            _say(f"See the change: git diff {headline.base_commit[:10]} {folder.branch}", sys.stdout)
            _say(f"See the evidence: pawl report {folder.name}", sys.stdout)
    reason = (state and state.stop_reason) or stop.reason  # a retest leaves the one that the run had ended with
    again = f"pawl run {folder.name} --fresh" if reason in FINISHES else f"pawl resume {folder.name}"
    if reason in (Reason.TARGET, Reason.MAX_QUERIES):
        again = f"change {reason} in {folder.relative}/config.toml, then {again}"
    _say(f"Carry on: {again}", sys.stdout)


def _line(event: LoggedEvent) -> str | None:
    if event.kind == "record":
        return f"iter {event.iter}: " + event.message.replace("\n", "\n    ")
    if event.kind == "warning":
        return f"warning: {event.message}"
    return event.message if event.kind in ("note", "round") else None


def _print_plainly(event: LoggedEvent) -> None:
    if event.step == Step.INVOKE_AGENT:
        _say(f"iter {event.iter}: the agent is working", sys.stdout)
    elif line := _line(event):
        _say(line, sys.stderr if event.kind == "warning" else sys.stdout)


def _say(line: str, stream: TextIO) -> None:
    try:
        print(line, file=stream, flush=True)
    except OSError:  # the reader has gone, as in `pawl run | head`; the run matters more
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Ticker:
    def __init__(self, folder: Folder) -> None:
        self.console = Console(highlight=False)
        self._folder = folder
        self._steps: dict[int | None, tuple[LoggedEvent, float]] = {}

    def hear(self, event: LoggedEvent) -> None:
        if event.kind == "step":
            others = {number: step for number, step in self._steps.items() if number}  # a round's other lanes
            self._steps = others | {event.iter: (event, time.monotonic())}
        elif line := _line(event):
            if event.kind == "record":
                self._steps = {number: step for number, step in self._steps.items() if number != event.iter}
            text = Text(line, style="yellow" if event.kind == "warning" else "")
            if outcome := getattr(event, "outcome", None):
                text.stylize(OUTCOME_STYLES[outcome], 0, line.index(outcome) + len(outcome))
            try:
                self.console.print(text)
            except OSError:  # the terminal has closed, and SIGHUP is on its way
                self.console.quiet = True

    def __rich__(self) -> RenderableType:
        lines = [self._show(*step) for step in self._steps.values()]
        return Group(*lines) if lines else Text("Getting ready", style="dim")

    def _show(self, event: LoggedEvent, since: float) -> RenderableType:
        where = f"iter {event.iter}" if event.iter else self._folder.name
        elapsed = format_duration(int(time.monotonic() - since)) if time.monotonic() - since >= 1 else ""
        doing = LANE_WAITS if event.iter and event.step == Step.IDLE else STEP_WORDS[Step(str(event.step))]
        spinner = Spinner("dots", Text.assemble((where, "bold"), f"  {doing}  ", elapsed))
        spinner.start_time = 0
        if event.step != Step.INVOKE_AGENT or not event.iter:
            return spinner
        said = _latest_line(self._folder.iteration(event.iter))
        return Group(spinner, Text(f"  {said}", "dim", no_wrap=True, overflow="ellipsis"))


def _latest_line(logs: Path) -> str:
    with suppress(FileNotFoundError, IndexError):
        reader = (AgentNote.beside(logs) or AgentNote()).reader()
        entry = read_transcript(logs / "agent.stdout", reader, last_bytes=30_000)[-1]
        return printable(f"{entry.tool} {entry.gist}" if entry.tool else entry.text).strip().rpartition("\n")[2]
    return ""
