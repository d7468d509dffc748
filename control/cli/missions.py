"""Commands that start, steer and follow a mission."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from control.cli.arguments import repository_root
from control.cli.boot import boot
from control.cli.terminal import (
    Answer,
    AsJson,
    Detach,
    InProject,
    MissionId,
    Yes,
    api,
    ask_first,
    get_mission,
    require_own_installation,
    say,
    show,
)
from runs.files.text import read_text

if TYPE_CHECKING:
    from control.cli.mission_follower import Follower
    from control.client.api import ApiClient

_ABANDONED = ("failed", "rejected", "cancelled")

app = typer.Typer()
missions = typer.Typer(help="Missions: task cards, carried out by agents.", no_args_is_help=True)
app.add_typer(missions, name="mission")


@app.command()
def do(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="What is wanted. With -, it is read from stdin.")],
    plan: Annotated[
        bool, typer.Option("--plan", help="Take it as a goal, for which a planner proposes cards.")
    ] = False,
    detach: Detach = False,
    project: InProject = None,
    as_json: AsJson = False,
) -> None:
    """Have one thing done, by the project file's agent and gate. Exits 0 once it is, and 3 if it needs a person."""
    from control.client.projects import project_here

    text = sys.stdin.read() if words == ["-"] else " ".join(words)
    client = api()
    mission = client.post(f"projects/{project_here(client, project)['id']}/do", {"text": text, "plan": plan})
    _follow_to_a_verdict(_begin(client, mission, detach, as_json))


@missions.command()
def run(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    detach: Detach = False,
    project: InProject = None,
    as_json: AsJson = False,
) -> None:
    """Submit a mission to this repository, and follow it. With no server up, this command does the work."""
    from control.client.projects import project_here

    text = read_text(file)
    client = api()
    body = {"project_id": project_here(client, project)["id"], "definition": text, "source": str(file)}
    _follow(_begin(client, client.post("missions", body), detach, as_json))


@missions.command("import")
def import_backlog(file: Annotated[Path | None, typer.Argument(metavar="[FILE]")] = None) -> None:
    """Propose the new items of phase-golem's backlog, .task-golem/tasks.jsonl, as cards. Nothing runs yet."""
    require_own_installation("`pawl mission import`")
    root = repository_root()
    boot()
    from control.services import accounts, backlog, projects

    owner = accounts.owner()
    imported = backlog.import_backlog(projects.register(str(root), by=owner), file, by=owner)
    print(imported.words)
    if imported.mission:
        print("Nothing runs until you approve the plan, with `pawl inbox` or in the dashboard's Inbox (pawl serve).")


@missions.command()
def resume(number: MissionId, detach: Detach = False, as_json: AsJson = False) -> None:
    """Carry on with a mission, and follow it."""
    client = api()
    follower = _follower(client, number, as_json)
    mission = get_mission(client, number)
    if mission["status"] == "paused":
        mission = client.post(f"missions/{number}/resume")
    if detach:
        _leave(client, mission, f"Mission {number} is {mission['status']}.", as_json)
    _follow(follower)


@missions.command()
def wait(number: MissionId, as_json: AsJson = False) -> None:
    """Follow a mission until it ends or needs a person. Exits 0 if it has completed, and 3 if it needs one."""
    _follow_to_a_verdict(_follower(api(), number, as_json))


@missions.command()
def update(number: MissionId, as_json: AsJson = False) -> None:
    """Merge the target into a mission's branch, and follow the mission. A conflict goes to its worker."""
    client = api()
    follower = _follower(client, number, as_json)
    earlier = {card["id"] for card in client.all("cards", mission=number, origin="merge", state="done")}
    mission = client.post(f"missions/{number}/update")
    merges = client.all("cards", mission=number, origin="merge")
    new = [card for card in merges if card["id"] not in earlier and card["state"] not in _ABANDONED]
    if not new:
        show(mission, f"{mission['branch']} is up to date with its target.", as_json)
        return
    card = new[-1]
    say(f"The card {card['key']} merges {card['merges_from']} ({card['merges'][:10]}).", aside=as_json)
    _follow(follower)


@missions.command()
def pause(number: MissionId, as_json: AsJson = False) -> None:
    """Let the attempts in hand finish, and start nothing else."""
    client = api()
    get_mission(client, number)
    show(client.post(f"missions/{number}/pause"), f"Mission {number} is paused.", as_json)


@missions.command()
def cancel(number: MissionId, yes: Yes = False, as_json: AsJson = False) -> None:
    """End a mission and all its agents, for good. What has landed stays."""
    client = api()
    if get_mission(client, number)["ended_at"] is None:
        ask_first(client.get(f"missions/{number}/cancellation")["question"], yes)
    show(client.post(f"missions/{number}/cancel"), f"Mission {number} is cancelled.", as_json)


@missions.command()
def edit(
    number: MissionId,
    gate: Annotated[str | None, typer.Option(metavar="COMMAND", help="Must pass before a card lands.")] = None,
    setup: Annotated[str | None, typer.Option(metavar="COMMAND", help="Runs first in each checkout.")] = None,
    teardown: Annotated[str | None, typer.Option(metavar="COMMAND", help="Runs after each use of one.")] = None,
    gate_timeout: Annotated[str | None, typer.Option(metavar="DURATION")] = None,
    setup_timeout: Annotated[str | None, typer.Option(metavar="DURATION")] = None,
    teardown_timeout: Annotated[str | None, typer.Option(metavar="DURATION")] = None,
    as_json: AsJson = False,
) -> None:
    """Correct a mission's gate, setup or teardown, and print them. An empty command removes one."""
    from control.cli.connection import is_unattended

    options = {
        "gate": gate,
        "gate_timeout": gate_timeout,
        "setup": setup,
        "setup_timeout": setup_timeout,
        "teardown": teardown,
        "teardown_timeout": teardown_timeout,
    }
    changes = {key: value for key, value in options.items() if value is not None}
    client = api()
    mission = get_mission(client, number)
    if changes:
        mission = client.patch(f"missions/{number}", changes)
    show(mission, "\n".join(f"{key}: {mission[key] or '(none)'}" for key in options), as_json)
    if changes and is_unattended(client):
        say(f"If nothing is following the mission, carry on with: pawl mission resume {number}", aside=as_json)


def _follower(client: "ApiClient", number: int, as_json: bool, *, is_new: bool = False) -> "Follower":
    from control.cli.mission_follower import Follower

    return Follower(client, number, as_json=as_json, from_the_start=is_new)


def _begin(client: "ApiClient", mission: Answer, detach: bool, as_json: bool) -> "Follower":
    """Tell of a mission that has just been submitted. With `detach`, the command ends here."""
    words = f"Mission {mission['id']} lands on the branch {mission['branch']}."
    if detach:
        _leave(client, mission, words, as_json)
    say(words, aside=as_json)
    return _follower(client, mission["id"], as_json, is_new=True)


def _leave(client: "ApiClient", mission: Answer, words: str, as_json: bool) -> NoReturn:
    from control.cli.connection import is_unattended

    show(mission, words, as_json)
    if is_unattended(client) and mission["ended_at"] is None:
        say(f"No server is up, so it waits for `pawl serve`, or `pawl mission wait {mission['id']}`.", aside=True)
    raise typer.Exit


def _follow(follower: "Follower") -> NoReturn:
    """Stay through its questions while a server is up, and exit 1 only if it has failed or was cancelled."""
    mission = follower.follow()
    raise typer.Exit(128 + follower.signal if follower.signal else int(mission["status"] in ("failed", "cancelled")))


def _follow_to_a_verdict(follower: "Follower") -> NoReturn:
    from control.cli.mission_follower import exit_code

    mission = follower.follow(leaves_at_a_question=True)
    raise typer.Exit(128 + follower.signal if follower.signal else exit_code(mission))
