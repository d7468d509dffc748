"""Commands that serve the dashboard."""

import gc
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from control import installation
from control.cli import leaving
from control.cli.boot import boot
from runs.agents.programs import Preset
from runs.agents.settings import installed
from runs.errors import ConflictError, PawlError
from runs.experiment.records.folder import Folder
from runs.files import lock
from runs.home import pawl_home
from runs.process import runner

if TYPE_CHECKING:
    from control.models import Project, User

_TOUR = """
The overview fills in as it would overnight, in about a minute. Then look at:
  Runs -> speed   a broken change and a cheat are refused, and small gains are proven together
  Inbox           the mission's worker has proposed a follow-up, for you to approve
"""

app = typer.Typer()
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the sign-in link.")]


@app.command()
def serve(
    repositories: Annotated[list[Path] | None, typer.Argument(metavar="[REPO...]")] = None,
    host: Host = "127.0.0.1",
    port: Port = installation.DEFAULT_PORT,
    no_browser: NoBrowser = False,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave all work to a fleet's workers.")] = False,
) -> None:
    """Serve the dashboard, with these repositories added to it."""
    os.environ["PAWL_NO_WORKER"] = "1" if no_worker else ""

    def prepare(owner: "User", at_exit: ExitStack) -> str:
        from control.services import projects

        for path in repositories or []:
            projects.register(str(path.absolute()), by=owner)
        print("Runs go on if you stop this server.")
        return ""

    _serve(host, port, no_browser, prepare)


@app.command()
def demo(
    host: Host = "127.0.0.1",
    port: Port = installation.DEFAULT_PORT,
    no_browser: NoBrowser = False,
    agent: Annotated[Preset | None, typer.Option(help="Use this program, on your own account.")] = None,
) -> None:
    """Serve the dashboard while a scripted agent speeds up a small real repository."""
    if agent and not installed()[agent]:
        raise PawlError(f"--agent: `{agent}` is not on the PATH. Install it, or leave --agent out for a scripted one.")

    def prepare(owner: "User", at_exit: ExitStack) -> str:
        from control.demo import mission
        from control.demo.repository import make_repository
        from control.services import experiments, missions, projects

        root = make_repository(pawl_home() / "demo", agent)
        experiment = projects.register(str(root), by=owner).experiments.get()
        at_exit.callback(_stop_demo, experiment.project)
        experiments.start(experiment, by=owner)
        if not agent:
            missions.submit(experiment.project, mission.definition(), by=owner)
        print(f"{experiment.description}\nThe repository is {root}. Its runs stop when this command does.")
        if agent:
            return experiment.get_absolute_url()
        print(_TOUR)
        return ""

    _serve(host, port, no_browser, prepare)


def _stop_demo(project: "Project") -> None:
    """Stop all that runs in the demo's repository. Nobody comes back for it, and it may be on a paid account."""
    try:
        for mission in project.missions.all():
            leaving.stop_mission(mission)
    finally:
        runner.stop({folder.lock: folder.tag for folder in Folder.all_in(Path(project.path))})


def _serve(host: str, port: int, no_browser: bool, prepare: Callable[["User", ExitStack], str]) -> None:
    """Serve until a signal comes. `prepare` runs first, and returns the page to land on."""
    import uvicorn

    from control import database

    installation.secret_key()
    held = lock.acquire(pawl_home() / "serve.lock", patience=2)
    if not held and not database.is_postgresql():  # a fleet may have several web processes
        raise ConflictError(
            f"{pawl_home()}: Pawl is being served already, at {installation.address()}. "
            "Stop that server first, or get a sign-in link to it with `pawl user add owner`."
        )
    with held or nullcontext(), _listen(host, port) as listener, ExitStack() as at_exit:
        name = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        boot(address)
        from control.asgi import application
        from control.services import accounts

        installation.note_address(address)
        owner = accounts.owner()
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        leaving.take_hangup_for_sigterm()
        at_exit.callback(leaving.tell_what_goes_on)
        page = prepare(owner, at_exit)
        print("Pawl is up. This link signs you in, once:")
        print(address + accounts.sign_in_path(owner, page), flush=True)
        if not no_browser and {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
            link = address + accounts.sign_in_path(owner, page)
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        config = uvicorn.Config(
            application, log_level="warning", lifespan="on", ws_per_message_deflate=False, timeout_graceful_shutdown=3
        )
        sys.setswitchinterval(0.001)  # each query gives up the interpreter, and would wait 5 ms to have it back
        gc.freeze()  # a full collection over all of Django would hold up every socket
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise PawlError(f"Can't listen on {host}:{port}: {cause}. Choose another --host or --port.") from None
    # Connections inherit it. asyncio sets it only on a listener of its own, and without it a body waits 40 ms for the
    # acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
