"""Pushing a run's branch and opening its pull request, with or without a server."""

import re
import time
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from control.cli.arguments import find, repository_root, warn
from control.cli.boot import boot
from control.cli.missions import missions
from control.cli.terminal import AsJson, MissionId, api, get_mission, say, show
from runs.errors import PawlError
from runs.experiment.records.folder import Folder

if TYPE_CHECKING:
    from control.models import Experiment, Mission

app = typer.Typer()


IncludePrivate = Annotated[
    bool, typer.Option("--include-private", help="Also push commits that the run began on and the remote lacks.")
]


@app.command()
def deliver(
    name: Annotated[str, typer.Argument(metavar="NAME", help="An experiment, or a mission such as mission-3.")],
    include_private: IncludePrivate = False,
    as_json: AsJson = False,
) -> None:
    """Push the branch, never by force, and open or update its pull request. Exits 1 unless both are done."""
    from control.client.api import server_url
    from control.client.runs import address_of_run

    if server_url():
        _deliver_on_the_server(address_of_run(api(), name), include_private, as_json)
    else:
        _deliver_here(_run_named(name), include_private, as_json)


@missions.command("deliver")
def deliver_mission(number: MissionId, include_private: IncludePrivate = False, as_json: AsJson = False) -> None:
    """Push its branch, never by force, and open or update its pull request. Exits 1 unless both are done."""
    client = api()
    get_mission(client, number)
    if client.is_remote:
        _deliver_on_the_server(f"missions/{number}", include_private, as_json)
    else:
        from control.models import Mission

        _deliver_here(Mission.objects.get(pk=number), include_private, as_json)


def _deliver_on_the_server(address: str, include_private: bool, as_json: bool) -> None:
    delivered = api().post(f"{address}/deliver", include_private=include_private)
    if delivered["delivery_state"] != "complete":
        raise PawlError(delivered["delivery"])
    show(delivered, f"{delivered['delivery']}\nPull request: {delivered['pull_request']}", as_json)


def _deliver_here(run: "Experiment | Mission", include_private: bool, as_json: bool) -> None:
    """With no server up, this also does the work that a delivery may wait for."""
    from control.api.pull_requests import PullRequestOut
    from control.models.deliverable import DeliveryState
    from control.services import accounts, pull_requests

    pull_requests.deliver(run, by=accounts.owner(), include_private=include_private)
    run = pull_requests.owner_of_branch(run)
    if run.delivery_state == DeliveryState.WAITING and _see_a_replay_through(run):
        pull_requests.deliver(run, by=accounts.owner(), include_private=include_private)
    if run.delivery_state != DeliveryState.COMPLETE:
        raise PawlError(f"{run.delivery} {_how_to_go_on(run)}")
    show(PullRequestOut.from_orm(run).model_dump(mode="json"), _delivery_words(run), as_json)


def deliver_if_asked_for(run: "Experiment | Mission | Folder", *, aside: bool = False) -> None:
    """At the end of a command that has done a run's work: do what `pull_request = true` asks, and say how that went."""
    if isinstance(run, Folder):
        run = _row_of(run)
    from control.models.deliverable import DeliveryState
    from control.services import pull_requests

    run = pull_requests.owner_of_branch(run)
    if not pull_requests.deliver_unasked(run) and run.delivery_state in (DeliveryState.UNTRIED, DeliveryState.COMPLETE):
        return
    if run.delivery_state == DeliveryState.WAITING and _see_a_replay_through(run):
        type(run).objects.filter(pk=run.pk).update(delivery_retry_at=None)
        pull_requests.deliver_unasked(run)
    if run.delivery_state == DeliveryState.COMPLETE:
        say(_delivery_words(run), aside=aside)
    else:
        warn(f"{run.delivery} To try again: pawl deliver {run.branch.partition('/')[2]}")


def _see_a_replay_through(run: "Experiment | Mission") -> bool:
    """With no server up, do a mission's work if that is only a replay, which runs no agent. Returns whether it was."""
    from control.cli.following import StandInServer, is_served
    from control.models import Mission
    from control.models.cards import SETTLED

    if not isinstance(run, Mission) or is_served():
        return False
    unsettled = run.cards.exclude(state__in=SETTLED)
    if not unsettled.exists() or unsettled.filter(replays="").exists():
        return False
    with closing(StandInServer(run)) as stand_in:
        while Mission.objects.filter(pk=run.pk, status="active").exists() and not is_served():
            stand_in.tick()
            time.sleep(0.1)
    run.refresh_from_db()
    return True


def _delivery_words(run: "Experiment | Mission") -> str:
    return f"{run.delivery}\nPull request: {run.pull_request}"


def _how_to_go_on(run: "Experiment | Mission") -> str:
    from control.models import Mission

    if isinstance(run, Mission):
        return f"With no server up, carry on with: pawl mission resume {run.pk}"
    return f"With no server up, run this again once that is done: pawl deliver {run.name}"


def _run_named(name: str) -> "Experiment | Mission":
    root = repository_root()
    number = re.fullmatch(r"mission-([0-9]{1,18})", name)
    if not number or any(folder.name == name for folder in Folder.all_in(root)):
        return _row_of(find(name))
    boot()
    from control.models import Mission

    if mission := Mission.objects.filter(pk=number[1], project__path=str(root)).first():
        return mission
    raise PawlError(f"{root}: it has no mission {number[1]}. Give the name of its branch, without pawl/.")


def _row_of(folder: Folder) -> "Experiment":
    boot()
    from control.fleet import projector
    from control.services import accounts, projects

    project = projects.register(str(folder.root), by=accounts.owner())
    experiment = projector.row_of(project, folder)
    while not experiment.remote and not projector.sync(experiment):
        pass
    return experiment
