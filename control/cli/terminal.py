"""What the commands that call the API share: their options, their output, and asking before what can't be undone."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from control.client.names import number_of_mission
from runs.errors import PawlError
from runs.files.text import clipped, printable

if TYPE_CHECKING:
    from control.client.api import ApiClient

Answer = dict[str, Any]


def api() -> "ApiClient":
    """The server that PAWL_URL names, or else this machine's own installation."""
    from control.cli.connection import connect  # which takes a while to import

    return connect()


def completing(path: str, name: str, about: str) -> Callable[[str], list[tuple[str, str]]]:
    """Completes an argument with one field of the items of a list. Whatever goes wrong, it offers nothing."""

    def complete(incomplete: str) -> list[tuple[str, str]]:
        with suppress(PawlError, OSError):
            offers = ((str(item[name]), one_line(item[about])) for item in api().get(path, limit=200)["items"])
            return [offer for offer in offers if offer[0].startswith(incomplete)]
        return []

    return complete


def mission_number(typed: str) -> int:
    """Parse an argument that names a mission."""
    number = number_of_mission(typed)
    if number is None:
        raise typer.BadParameter(f"{typed!r} is not a mission's number. `pawl mission list` has them.")
    return number


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, as the API gives it. Progress goes to stderr.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first. Only a terminal is ever asked.")]
Detach = Annotated[bool, typer.Option("--detach", help="Don't follow it.")]
InProject = Annotated[
    str | None,
    typer.Option("--project", metavar="NAME", help="A repository's name, path or id. Unset: the one that you are in."),
]
MissionId = Annotated[
    int, typer.Argument(metavar="ID", parser=mission_number, autocompletion=completing("missions", "id", "title"))
]


def say(text: str, *, aside: bool = False) -> None:
    """Print text, which may be an agent's. `aside` keeps it out of the JSON on stdout."""
    print(printable(text), file=sys.stderr if aside else sys.stdout, flush=True)


def show(answer: object, text: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(answer, indent=2), flush=True)
    else:
        say(text)


def one_line(text: str, most: int = 100) -> str:
    return clipped(" ".join(printable(text).split()), most)


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def ask_first(question: str, yes: bool) -> None:
    """Like `rm`, it asks only a person at a terminal. A script has said what it means."""
    if question and not yes and sys.stdin.isatty():
        typer.confirm(printable(question), abort=True, err=True)


def get_mission(client: "ApiClient", number: int) -> Answer:
    from control.client.api import NotFoundError

    try:
        return dict(client.get(f"missions/{number}"))
    except NotFoundError:
        raise PawlError(f"{place_of(client)}: there is no mission {number}. `pawl mission list` has them.") from None


def place_of(client: "ApiClient") -> str:
    from runs.home import pawl_home

    return client.url or str(pawl_home())


def require_own_installation(what: str) -> None:
    """Refuse to act here on what a person takes for the team's server."""
    from control.client.api import server_url

    if url := server_url():
        raise PawlError(f"PAWL_URL names {url}, but {what} works only on the server's own machine. Unset it there.")
