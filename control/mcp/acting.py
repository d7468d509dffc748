"""The tools that change something. Their docstrings are what an agent reads of them.

None approves, answers or starts work. None adds a repository either, since that would start its schedules.
"""

from typing import Annotated, Literal

from pydantic import Field

from control.client.projects import known_project
from control.mcp import replies
from control.mcp.link import Link
from runs.errors import PawlError

# A name such as HEAD would be looked up in Pawl's clone, which need not be the agent's.
_Commit = Annotated[str, Field(pattern=r"^([0-9a-f]{7,64})?$", description="As `git rev-parse HEAD` prints it.")]
_Project = Annotated[str | None, Field(description="A repository's name or id. By default, the one that you are in.")]


class ActingTools:
    def __init__(self, link: Link) -> None:
        self._connect = link.connect
        self._is_unattended = link.is_unattended

    def propose_work(self, title: str, brief: str = "", project: _Project = None) -> str:
        """Propose a task for Pawl's agents. It waits in the Inbox, and nothing runs until a person approves it."""
        client = self._connect()
        body = {"project_id": known_project(client, project)["id"], "title": title, "brief": brief}
        return replies.proposal(client.post("suggestions", body))

    def send_guidance(self, experiment_id: int, text: str) -> str:
        """Tell an experiment's agent what to try or to avoid, from its next attempt on."""
        experiment = self._connect().post(f"experiments/{experiment_id}/guidance", {"text": text})
        return f"The next attempts of experiment {experiment_id} will read it. It is {experiment['status']}."

    def claim_card(self, card_id: int, release: bool = False) -> str:
        """Claim a card that waits for an outside agent, and read its task. With `release`, give your claim up."""
        client = self._connect()
        if release:
            client.post(f"cards/{card_id}/release")
            return f"Card {card_id} is on offer again."
        card = client.post(f"cards/{card_id}/claim")
        steps = f"Commit your work on top of {card['base']}, on a branch of your own, and call report_card."
        if client.is_remote:
            steps += f" Fetch {card['branch']} if you lack that commit, and push your branch before you report."
        return f"{replies.card(card, [])}\n\n{steps}"

    def report_card(
        self,
        card_id: int,
        summary: str,
        commit: _Commit = "",
        result: Literal["phase_complete", "blocked", "failed", "nothing_to_do"] = "phase_complete",
    ) -> str:
        """Hand in your commit for a card, or say why there is none. Pawl gates and audits it like any other work."""
        if result == "phase_complete" and not commit:
            raise PawlError("Finished work needs its commit. Give that, or another result.")
        client = self._connect()
        card = client.post(f"cards/{card_id}/report", {"commit": commit, "result": result, "summary": summary})
        reported = card["progress"]["reported"]
        if reported and reported["result"] != result:  # Pawl has dropped the commit
            raise PawlError(reported["summary"])
        words = f"Reported. Nothing has landed yet: show card {card_id} to see whether it does, or comes back to you."
        if self._is_unattended(client):
            words += f" No server is up, so it waits for `pawl serve` or `pawl mission resume {card['mission_id']}`."
        return words
