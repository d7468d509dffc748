"""Commands for what waits for a person: the morning's summary, the inbox, and deciding on its items."""

from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from control.cli.terminal import Answer, AsJson, Yes, api, ask_first, completing, say, show

if TYPE_CHECKING:
    from control.client.api import ApiClient

app = typer.Typer()

_complete_id = completing("inbox", "id", "title")
ItemId = Annotated[str, typer.Argument(metavar="ID", help="As `pawl inbox` lists it.", autocompletion=_complete_id)]


@app.command()
def morning(
    since: Annotated[
        str, typer.Option(metavar="WHEN", help="Such as 12h, or a time. Unset: your last visit to the overview.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Say what has landed, what was spent, what has stopped, and what waits for you."""
    from control.cli.connection import connect_up_to_date

    found = connect_up_to_date().get("morning", since=since or None)
    show(found, f"{found['headline']}\n{found['text']}", as_json)


@app.command()
def inbox(
    item_id: Annotated[str | None, typer.Argument(metavar="[ID]", autocompletion=_complete_id)] = None,
    as_json: AsJson = False,
) -> None:
    """List the questions, changes, plans and follow-ups that wait for a person. With an ID, show all of that one."""
    from control.cli.mission_text import inbox_lines

    client = api()
    if item_id is None:
        items = client.all("inbox")
        show(items, inbox_lines(items) or "Nothing waits for you.", as_json)
        return
    item = client.get(_address(item_id))
    if item["kind"] == "change":
        item["diff"] = client.text(f"cards/{item['card_id']}/diff", commit=item["commit"])
        item["measurement"] = client.get(f"cards/{item['card_id']}")["measurement"]
    show(item, _in_full(item), as_json)


@app.command()
def approve(item_id: ItemId, as_json: AsJson = False) -> None:
    """Approve a plan, a follow-up, a suggestion or a change, as it was when it had this ID."""
    client = api()
    _tell(client, client.post(f"{_address(item_id)}/approve"), "Approved", as_json)


@app.command()
def reject(
    item_id: ItemId,
    reason: Annotated[list[str], typer.Argument(metavar="REASON")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Turn an item down. A plan is made again, and a change goes back to its worker, with your reason."""
    client = api()
    address = _address(item_id)
    ask_first(client.get(address)["consequences"].get("reject", ""), yes)
    _tell(client, client.post(f"{address}/reject", {"reason": " ".join(reason)}), "Rejected", as_json)


@app.command()
def answer(
    item_id: ItemId,
    choice: Annotated[str, typer.Argument(metavar="CHOICE", help="One that `pawl inbox ID` lists, such as retry.")],
    words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", help="For the agent's next prompt.")] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Answer a question."""
    client = api()
    address = _address(item_id)
    ask_first(client.get(address)["consequences"].get(choice.strip().casefold(), ""), yes)
    decided = client.post(f"{address}/answer", {"choice": choice, "text": " ".join(words or [])})
    _tell(client, decided, "Answered", as_json)


def _address(item_id: str) -> str:
    typed = item_id.strip().lower().replace("/", " ").replace(".", " ")  # so that it stays one part of the path
    return f"inbox/{quote(typed or ' ', errors='replace')}"


def _in_full(item: Answer) -> str:
    from runs.card.records.measurement import CardMeasurement

    place = f" (mission {item['mission_id']}, {item['mission_title']})" if item["mission_id"] else ""
    parts = [f"{item['id']}: {item['title']}{place}"]
    if item["kind"] != "follow_up" and item["text"] != item["title"]:
        parts.append(item["text"])
    if item.get("measurement"):
        parts.append(CardMeasurement.model_validate(item["measurement"]).for_a_prompt)
    parts += [*map(_card_in_full, item["cards"]), item.get("diff", "").rstrip()]
    if item["kind"] == "question":
        parts.append(f"pawl answer {item['id']} {'|'.join(item['choices'])} [TEXT]")
    else:
        parts.append(f"pawl approve {item['id']}\npawl reject {item['id']} REASON")
    return "\n\n".join(filter(None, parts))


def _card_in_full(card: Answer) -> str:
    """With all that a person should know before it runs, as the Inbox's page has it."""
    lines = [card["brief"], *(f"Step {step['key']}: {step['brief']}" for step in card["steps"])]
    if card["needs"]:
        lines.append(f"After: {', '.join(card['needs'])}")
    if card["paths"]:
        lines.append(f"Only in: {', '.join(card['paths'])}")
    if card["script"]:
        lines.append(f"Runs: {card['script']}")
    if card["objective"]:
        lines.append(f"Scores with: {card['objective']['command']}")
    if card["reviews"] == 0:
        lines.append("Skips the auditor.")
    return "\n".join([f"{card['key']}: {card['title']}", *filter(None, lines)]).replace("\n", "\n    ")


def _tell(client: "ApiClient", decided: Answer, done: str, as_json: bool) -> None:
    """Say what was decided, and why nothing follows from it yet, if that is so."""
    from control.cli.connection import is_unattended

    done = f"Answered “{decided['choice']}”" if decided["choice"] else done
    number = decided["mission_id"]
    status = decided["mission_status"]
    show(decided, f"{done}: {decided['title']}" + (f"\nMission {number} is {status}." if number else ""), as_json)
    if status == "paused":
        say(f"Nothing runs until it is resumed: pawl mission resume {number}", aside=as_json)
    elif status in ("planning", "active") and is_unattended(client):
        say(f"No server is up, so carry on with: pawl mission wait {number}", aside=as_json)
