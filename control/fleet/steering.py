"""What can be asked of an experiment, done where its files are."""

from contextlib import suppress
from dataclasses import fields
from typing import Any

from control.fleet import launcher
from control.models.commands import CommandAction
from runs.attempt.settings import PROJECT_FILE
from runs.errors import ConflictError
from runs.experiment import commands, updating
from runs.experiment.records import errands, updates
from runs.experiment.records.folder import Folder
from runs.experiment.records.guidance import add_guidance
from runs.experiment.records.notes import save_notes
from runs.experiment.results import measurement
from runs.experiment.results.status import Status, limit, read_status
from runs.experiment.settings.config import load_config
from runs.experiment.settings.limits import WAYS_PAST
from runs.experiment.settings.preflight import Options, preflight
from runs.experiment.watching import watcher
from runs.files.atomic import write_atomic


def obey(folder: Folder, action: str, arguments: dict[str, Any]) -> None:
    """Carry out one command. Any may bring `files`: new texts for the config, the program, guidance or notes.

    A start on a worker's clone brings `project` too: the user's project file, which need not be committed.
    """
    _write_files(folder, arguments)
    match action:
        case CommandAction.START:
            options = Options(**{key.name: arguments[key.name] for key in fields(Options) if key.name in arguments})
            require_startable(folder, options)
            launcher.launch(folder, options)
        case CommandAction.PAUSE:
            commands.pause(folder)
        case CommandAction.UNPAUSE:
            commands.unpause(folder)
        case CommandAction.STOP:
            commands.stop(folder, now=arguments["now"])
        case CommandAction.TELL:
            add_guidance(folder, arguments["text"], arguments["author"])
        case CommandAction.RETEST | CommandAction.BUILD_ON:
            errands.ask(folder, errands.ErrandKind(action), arguments["number"])
        case CommandAction.UPDATE:
            _update(folder, **arguments)
        case CommandAction.NOTES:
            save_notes(folder, arguments["text"], edited_from=arguments["edited_from"])
        case CommandAction.WATCH | CommandAction.VERIFY:
            _measure(folder, action, arguments)


def _measure(folder: Folder, action: str, arguments: dict[str, Any]) -> None:
    match action:
        case CommandAction.WATCH:
            watcher.require_watchable(folder)
            launcher.launch_watch(folder, arguments["remote"])
        case CommandAction.VERIFY:
            load_config(folder)  # so that the person who asked hears what is wrong with it
            measurement.require_change(folder)
            launcher.launch_measurement(folder)


def start_updates(folder: Folder) -> None:
    """Start a runner for the updates that wait, unless the run has one."""
    with suppress(ConflictError):
        launcher.launch(folder, updating.ONLY_UPDATES)


def _update(folder: Folder, commit: str, name: str, is_queued: bool) -> None:
    updates.ask(folder, commit, name)
    if not is_queued:  # else its run does the update as it starts
        start_updates(folder)


def _write_files(folder: Folder, arguments: dict[str, Any]) -> None:
    for path in (folder.config, folder.program, folder.guidance, folder.notes):
        if path.name in arguments.get("files", {}):
            write_atomic(path, arguments["files"][path.name])
    if "project" in arguments:
        (folder.root / PROJECT_FILE).parent.mkdir(exist_ok=True)
        write_atomic(folder.root / PROJECT_FILE, arguments["project"])


def require_startable(folder: Folder, options: Options) -> None:
    """Refuse a start that can't work. The runner checks again, but this way the person who asked hears why not."""
    found = read_status(folder)
    if found.status is Status.RUNNING:
        raise ConflictError(f"{folder.name} is running already.")
    carries_on = not (options.fresh or options.only_retests)
    if found.state and found.status is Status.FINISHED and carries_on and (stop := limit(folder, found.state)):
        raise ConflictError(
            f"{folder.name} has finished: {stop.message}. Start it with fresh to run it again, "
            f"or {WAYS_PAST[stop.reason]}, and resume it."
        )
    preflight(folder, options)
