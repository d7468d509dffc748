"""Commands that dismiss a failed run, and remove a run or a repository."""

from typing import Annotated

import typer

from control.cli.terminal import Answer, AsJson, InProject, Yes, ask_first, completing, show
from runs.errors import PawlError

app = typer.Typer()

RunName = Annotated[
    str,
    typer.Argument(
        metavar="NAME",
        help="An experiment, or a mission such as mission-3.",
        autocompletion=completing("experiments", "name", "status"),
    ),
]


@app.command()
def remove(
    name: RunName,
    repository: Annotated[bool, typer.Option("--repository", help="NAME is a repository's name, path or id.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go, and what would stay.")] = False,
    yes: Yes = False,
    project: InProject = None,
    as_json: AsJson = False,
) -> None:
    """Remove a run or a repository from Pawl, for good. Branches, and the record of what was spent, stay."""
    from control.cli.connection import connect_up_to_date
    from control.client.projects import known_project

    client = connect_up_to_date()
    address = f"projects/{known_project(client, name)['id']}" if repository else _address_of_run(name, project)
    plan = client.get(f"{address}/removal")
    if plan["refusal"]:
        raise PawlError(plan["refusal"])
    what = f"the {plan['kind']} {plan['name']}"
    if dry_run:
        show(plan, _in_words(f"Removing {what}:", plan, "goes"), as_json)
        return
    ask_first(_in_words(f"This removes {what} for good.", plan, "goes") + "\nRemove it?", yes)
    plan = client.delete(address)
    show(plan, _in_words(f"Removed {what}.", plan, "went"), as_json)


@app.command()
def dismiss(
    name: RunName,
    undo: Annotated[bool, typer.Option("--undo", help="Show the failure again.")] = False,
    project: InProject = None,
    as_json: AsJson = False,
) -> None:
    """Take a failed run off the overview, until it fails again. Nothing is deleted."""
    from control.cli.connection import connect_up_to_date

    dismissal = connect_up_to_date().post(f"{_address_of_run(name, project)}/dismiss", undo=undo)
    show(dismissal, f"{name} is {'dismissed' if dismissal['is_dismissed'] else 'on the overview'}.", as_json)


def _address_of_run(name: str, project: str | None) -> str:
    from control.cli.connection import connect
    from control.client.projects import project_here
    from control.client.runs import address_of_run

    client = connect()
    return address_of_run(client, name, str(project_here(client, project)["id"]))


def _in_words(heading: str, plan: Answer, goes: str) -> str:
    lists = ((f"What {goes}:", plan["goes"]), ("What stays:", plan["stays"]))
    return "\n".join([heading, *("\n  - ".join([title, *lines]) for title, lines in lists)])
