"""`pawl checkout`: a card's work in the clone that you are in."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from control.cli.terminal import Answer, AsJson, InProject, api, completing, show
from runs.errors import PawlError
from runs.files.scratch import scratch_folder
from runs.git.repository import Repository

if TYPE_CHECKING:
    from control.client.api import ApiClient

app = typer.Typer()

_RECENT = 40  # of this clone's commits, by which the server knows what it needn't send


@app.command()
def checkout(
    name: Annotated[
        str,
        typer.Argument(
            metavar="CARD",
            help="Its id, its key, or MISSION/KEY.",
            autocompletion=completing("cards", "key", "title"),
        ),
    ],
    worktree: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Put it in this new folder, and leave yours as it is.")
    ] = None,
    project: InProject = None,
    as_json: AsJson = False,
) -> None:
    """Switch to a new branch with a card's work, landed or not. An outside card's starts where it is to build on."""
    from control.client.runs import card_named

    repository = Repository.containing(Path.cwd())
    client = api()
    card = card_named(client, name, project)
    commit = _commit_of(card)
    if not repository.resolve(commit):
        _fetch(client, card, commit, repository)
    # Never the mission's own branch, on which nothing could land while it is checked out. A later commit gets another
    # name, so that what you have committed on this one stays.
    branch = f"card-{card['id']}-{commit[:7]}"
    start = [branch] if repository.tip(branch) else ["-b", branch, commit]
    folder = worktree.absolute() if worktree else repository.root
    holder = repository.work_tree_of(branch)
    if holder and holder != folder.resolve():
        raise PawlError(f"{holder} has {card['key']} already, on the branch {branch}. Use it there.")
    if worktree and not holder:
        repository.git("worktree", "add", str(folder), *start)
    elif not holder:
        repository.git("checkout", *start, "--")
    found = {"card_id": card["id"], "key": card["key"], "commit": commit, "branch": branch, "path": str(folder)}
    back = "" if worktree else " To go back: git switch -"
    show(found, f"{folder} is on the branch {branch}, with {card['key']} ({card['state']}).{back}", as_json)


def _commit_of(card: Answer) -> str:
    if card["latest_change"]:
        return str(card["latest_change"])
    if card["spec"]["executor"] == "external" and card["state"] != "done":
        return str(card["base"])
    raise PawlError(f"The card {card['key']} is {card['state']}, and has no change to check out.")


def _fetch(client: "ApiClient", card: Answer, commit: str, repository: Repository) -> None:
    """Get the commit from the server, since it may never have been pushed."""
    have = repository.git("rev-list", f"--max-count={_RECENT}", "--all").split()
    have += repository.git("rev-list", "--max-parents=0", "--first-parent", "HEAD").split()
    with scratch_folder() as folder:
        bundle = folder / "card.bundle"
        bundle.write_bytes(client.content(f"cards/{card['id']}/bundle", commit=commit, have=",".join(have)))
        repository.git("bundle", "unbundle", str(bundle))
