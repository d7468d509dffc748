"""The tools that change nothing. Their docstrings are what an agent reads of them."""

from typing import Annotated, Literal

from pydantic import Field

from control.mcp import replies
from control.mcp.link import Link
from runs.experiment.results.receipt import Receipt
from runs.experiment.results.receipt_text import as_text

_DIFFS = {
    "experiment": "experiments/{}/patch",
    "mission": "missions/{}/diff",
    "card": "cards/{}/diff",
    "attempt": "attempts/{}/files/changes.diff",
}
_LATEST_ATTEMPTS = 5
_MOST_CARDS = 30


class ReadingTools:
    def __init__(self, link: Link) -> None:
        self._connect = link.connect

    def list_runs(self, search: str = "", limit: Annotated[int, Field(ge=1, le=100)] = 15) -> str:
        """List the newest experiments and missions, the cards that you can claim, and what waits for a person."""
        client = self._connect()
        return replies.overview(
            runs=client.get("runs", q=search, limit=limit),
            projects=client.all("projects"),
            offered=client.get("cards/offered", limit=limit),
            waiting=client.get("inbox", limit=limit),
        )

    def show(self, kind: Literal["experiment", "mission", "card"], id: int) -> str:
        """Show how an experiment, a mission or a card stands."""
        client = self._connect()
        found = client.get(f"{kind}s/{id}")
        if kind == "experiment":
            attempts = client.get("attempts", experiment=id, sort="-number", limit=_LATEST_ATTEMPTS)
            return replies.experiment(found, attempts)
        waiting = client.get("inbox", mission=id if kind == "mission" else found["mission_id"], limit=_MOST_CARDS)
        if kind == "mission":
            return replies.mission(found, client.get("cards", mission=id, limit=_MOST_CARDS), waiting)
        return replies.card(found, [item for item in waiting["items"] if item["card_id"] == id])

    def read_diff(
        self,
        kind: Literal["experiment", "mission", "card", "attempt"],
        id: int,
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> str:
        """Read a change: all that a run has landed, or a card's or an attempt's own. A long one comes in parts."""
        return replies.part_of(self._connect().text(_DIFFS[kind].format(id)), offset)

    def read_receipt(self, kind: Literal["experiment", "mission"], id: int) -> str:
        """Read the evidence for what a run has landed, and what it cost."""
        client = self._connect()
        if kind == "experiment":
            receipt = Receipt.model_validate(client.get(f"experiments/{id}/receipt"))
            return replies.shortened(as_text(receipt))
        mission = client.get(f"missions/{id}")
        landed = client.get("cards", mission=id, state="done", limit=_MOST_CARDS)
        landed["items"] = [client.get(f"cards/{card['id']}") for card in landed["items"]]
        return replies.mission_receipt(mission, landed)
