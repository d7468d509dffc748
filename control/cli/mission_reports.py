"""Commands that tell of missions, or try one's checks. They start no agent."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from control.cli.arguments import warn
from control.cli.missions import missions
from control.cli.terminal import Answer, AsJson, InProject, MissionId, api, columns, one_line, say, show
from runs.errors import PawlError
from runs.experiment.records.requests import StopListener
from runs.files.text import read_text

if TYPE_CHECKING:
    from control.client.api import ApiClient

app = typer.Typer()

_CHECK_PAUSE = 0.2  # seconds


@missions.command("list")
def list_missions(
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this repository's.")] = None,
    status: Annotated[str | None, typer.Option(metavar="STATUS", help="Only those with this status.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the missions, with the newest first."""
    from control.client.projects import known_project

    client = api()
    found = client.all("missions", project=project and known_project(client, project)["id"], status=status)
    labels = {each["id"]: each["label"] for each in client.all("projects")}
    rows = [(str(each["id"]), each["status"], labels[each["project_id"]], one_line(each["title"])) for each in found]
    show(found, columns(rows) or 'No missions. `pawl do "..."` starts one.', as_json)


@missions.command("show")
def show_mission(
    number: MissionId,
    diff: Annotated[bool, typer.Option("--diff", help="Add all that has landed on its branch.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say how a mission stands: its cards, its cost, its branch, and what it waits for."""
    from control.cli import mission_text
    from control.cli.mission_follower import with_cards

    client = api()
    mission = with_cards(client, number)
    if diff:
        mission["diff"] = client.text(f"missions/{number}/diff")
    show(mission, f"{mission_text.whole(mission)}\n\n{mission.get('diff', '')}".rstrip(), as_json)


@missions.command()
def check(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Unset: the project file alone.")] = None,
    project: InProject = None,
    as_json: AsJson = False,
) -> None:
    """Validate a mission, and try its setup and its gate. It runs no agent, and submits nothing."""
    from control.client.projects import project_here

    body = {"definition": read_text(file), "source": str(file)} if file else {}
    client = api()
    key = client.post(f"projects/{project_here(client, project)['id']}/checks", body)["key"]
    listener = StopListener(None)
    progress = _follow_check(client, key, listener, as_json)
    verdict = progress["verdict"]
    if as_json:
        show(progress, "", as_json=True)
    if listener.signal:
        raise typer.Exit(128 + listener.signal)
    if verdict["state"] != "done":
        raise PawlError(verdict["reason"] or "The check was stopped.")
    say("Ready to start.", aside=as_json)


def _follow_check(client: "ApiClient", key: str, listener: StopListener, as_json: bool) -> Answer:
    """Print its messages as they come, and return it once it has a verdict."""
    said = 0
    while True:
        if listener.signal:
            client.post(f"checks/{key}/stop")
        progress: Answer = client.get(f"checks/{key}")
        for message in progress["messages"][said:]:
            if message["is_warning"]:
                warn(message["text"])
            else:
                say(message["text"], aside=as_json)
        said = len(progress["messages"])
        if progress["verdict"]:
            return progress
        time.sleep(_CHECK_PAUSE)
