"""Commands that submit and follow a mission."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from control.cli.arguments import repository_root, warn
from control.cli.boot import boot
from control.cli.delivery import deliver_if_asked_for
from runs.errors import PawlError
from runs.experiment.records.requests import StopListener
from runs.files import lock
from runs.files.text import printable, read_text
from runs.home import pawl_home

if TYPE_CHECKING:
    from control.models import Mission

app = typer.Typer()
missions = typer.Typer(help="Missions: task cards, carried out by agents.", no_args_is_help=True)
app.add_typer(missions, name="mission")


@missions.command()
def run(file: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Submit a mission to this repository, and follow it. With no server up, this command does the work."""
    text = read_text(file)
    root = repository_root()
    boot()
    from control.services import accounts, missions, projects

    owner = accounts.owner()
    mission = missions.submit(projects.register(str(root), by=owner), text, by=owner, source=file)
    print(f"Mission {mission.pk} lands on the branch {mission.branch}.", flush=True)
    _follow(mission, seen=0)


@missions.command("import")
def import_backlog(file: Annotated[Path | None, typer.Argument(metavar="[FILE]")] = None) -> None:
    """Propose the new items of phase-golem's backlog, .task-golem/tasks.jsonl, as cards. Nothing runs yet."""
    root = repository_root()
    boot()
    from control.services import accounts, backlog, projects

    owner = accounts.owner()
    imported = backlog.import_backlog(projects.register(str(root), by=owner), file, by=owner)
    print(imported.words)
    if imported.mission:
        print("Nothing runs until you approve the plan, in the dashboard's Inbox (pawl serve).")


@missions.command()
def resume(number: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Carry on with a mission, and follow it."""
    boot()
    from control.services import accounts, missions

    mission = _find(number)
    seen = mission.decisions.count()
    if mission.status == "paused":
        missions.resume(mission, by=accounts.owner())
    _follow(mission, seen)


@missions.command()
def update(number: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Merge the target into a mission's branch, and follow the mission. A conflict goes to its worker."""
    boot()
    from control.services import accounts, mission_updates

    mission = _find(number)
    seen = mission.decisions.count()
    card = mission_updates.update_mission(mission, by=accounts.owner())
    if card is None:
        print(f"{mission.branch} is up to date with its target.")
        return
    print(printable(f"The card {card.key} merges {card.merges_from} ({card.merges[:10]})."), flush=True)
    _follow(mission, seen)


@missions.command()
def edit(
    number: Annotated[int, typer.Argument(metavar="ID")],
    gate: Annotated[str | None, typer.Option(metavar="COMMAND", help="Must pass before a card lands.")] = None,
    setup: Annotated[str | None, typer.Option(metavar="COMMAND", help="Runs first in each checkout.")] = None,
    teardown: Annotated[str | None, typer.Option(metavar="COMMAND", help="Runs after each use of one.")] = None,
    gate_timeout: Annotated[str | None, typer.Option(metavar="DURATION")] = None,
    setup_timeout: Annotated[str | None, typer.Option(metavar="DURATION")] = None,
    teardown_timeout: Annotated[str | None, typer.Option(metavar="DURATION")] = None,
) -> None:
    """Correct a mission's gate, setup or teardown, and print them. An empty command removes one."""
    boot()
    from control.services import accounts, corrections

    options = {
        "gate": gate,
        "gate_timeout": gate_timeout,
        "setup": setup,
        "setup_timeout": setup_timeout,
        "teardown": teardown,
        "teardown_timeout": teardown_timeout,
    }
    changes = {key: value for key, value in options.items() if value is not None}
    if changes:
        corrections.correct(_find(number), changes, by=accounts.owner())
    for key, value in _find(number).checks.items():
        print(printable(f"{key}: {value or '(none)'}"))
    if changes and not lock.is_held(pawl_home() / "serve.lock"):
        print(f"If nothing is following the mission, carry on with: pawl mission resume {number}")


def _find(number: int) -> "Mission":
    from control.models import Mission

    mission = Mission.objects.filter(pk=number).first()
    if mission is None:
        raise PawlError(f"{pawl_home()}: there is no mission {number}. `pawl mission run FILE` submits one.")
    return mission


def _follow(mission: "Mission", seen: int) -> None:
    from django.db import Error

    from control import database
    from control.cli.following import StandInServer

    listener = StopListener(None)
    try:
        with closing(StandInServer(mission)) as stand_in:
            _watch(mission, seen, stand_in.tick, listener)
        mission.refresh_from_db()
        _print_outcome(mission)
        if not listener.signal:
            deliver_if_asked_for(mission)
    except Error as error:
        raise PawlError(f"{database.failure(error)} Then carry on with: pawl mission resume {mission.pk}") from None
    raise typer.Exit(128 + listener.signal if listener.signal else int(mission.status == "failed"))


def _watch(mission: "Mission", seen: int, tick: Callable[[], None], listener: StopListener) -> None:
    from control.cli.following import DatabaseOutage, is_served
    from runs.attempt.canary.trial import STARTING

    outage = DatabaseOutage()
    said = ""
    warned: list[str] = []
    last_event = mission.events.order_by("seq").values_list("seq", flat=True).last() or 0
    while not listener.signal:
        with outage.waited_out():
            tick()
            mission.refresh_from_db(fields=["status", "status_message", "tip", "warnings"])
            for warning in mission.warnings:
                if warning not in warned:
                    warned.append(warning)
                    warn(warning)
            for decision in mission.decisions.filter(number__gt=seen).defer("record"):
                seen = decision.number
                print(printable(decision.summary), flush=True)
            for seq, message in mission.events.filter(seq__gt=last_event).order_by("seq").values_list("seq", "message"):
                last_event = seq
                if message == STARTING:  # which can take minutes, with nothing else to show
                    print(message, flush=True)
            is_idle = not mission.attempts.filter(is_tended=True).exists()
            if mission.status_message not in (said, "") and not mission.has_ended:
                said = mission.status_message
                print(printable(f"The mission is {mission.status}: {said}"), flush=True)
            if is_idle and (mission.has_ended or (mission.status in ("waiting", "paused") and not is_served())):
                break
        time.sleep(0.03)


def _print_outcome(mission: "Mission") -> None:
    from control.models.totals import total_spend

    for question in mission.questions.filter(is_open=True, choice=""):
        print(printable(f"Question: {question.text}"))
        if question.is_about_the_checks:
            print(f"To correct the checks: pawl mission edit {mission.pk} --gate COMMAND --setup COMMAND")
    print(f"Mission {mission.pk} is {mission.status}. Spent: {total_spend(mission=mission).words}.")
    if mission.tip != mission.base_commit:
        print(f"See the change: git diff {mission.base_commit[:10]} {mission.branch}")
    if not mission.has_ended:
        print(f"Decide in the dashboard (pawl serve), or carry on with: pawl mission resume {mission.pk}")
