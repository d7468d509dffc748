"""Finding the run or the card that a person names."""

import re
from typing import Any

from control.client.api import ApiClient, NotFoundError
from control.client.names import number_of_mission
from control.client.projects import known_project
from runs.errors import PawlError


def address_of_run(client: ApiClient, name: str, project: str | None = None) -> str:
    """Such as `experiments/3`, for the name of its branch, with or without `pawl/`. It is looked for in one project."""
    bare = name.strip().rstrip("/").removeprefix(".").removeprefix("pawl/")
    found = known_project(client, project)
    experiments = client.all("experiments", project=found["id"])
    if named := [each for each in experiments if bare in (each["name"], each["branch"])]:
        if len(named) > 1:
            raise PawlError(
                f"Several experiments are called {bare}. Give a branch: {', '.join(_all('branch', named))}."
            )
        return f"experiments/{named[0]['id']}"
    number = number_of_mission(bare)
    if number and number in _all("id", client.all("missions", project=found["id"])):
        return f"missions/{number}"
    known = ", ".join([*_all("name", experiments)[:20], "and a mission, by its number"]).removeprefix("and ")
    raise PawlError(f"{found['path']}: it has no run {name!r}. You can name: {known}.")


def card_named(client: ApiClient, name: str, project: str | None = None) -> dict[str, Any]:
    """The card of this id, or of this key in the project. MISSION/KEY tells two of one key apart."""
    mission, _, key = name.strip().rpartition("/")
    if number := re.fullmatch(r"(?:card-|#)?([0-9]{1,18})(?:-[0-9a-f]{6})?", name.strip()):
        try:
            return dict(client.get(f"cards/{number[1]}"))
        except NotFoundError:
            pass  # it may be a key
    if mission:
        scope = {"mission": number_of_mission(mission) or mission}
    else:
        scope = {"project": known_project(client, project)["id"]}
    named = [card for card in client.all("cards", q=key[:300], **scope) if card["key"] == key]
    if not named:
        raise PawlError(f"There is no card {name!r}. `pawl mission show ID` lists a mission's.")
    if len(named) > 1:
        choices = ", ".join(f"{card['mission_id']}/{key}" for card in named)
        raise PawlError(f"Several missions have a card {key}. Name one: {choices}.")
    return dict(client.get(f"cards/{named[0]['id']}"))


def _all(field: str, items: list[dict[str, Any]]) -> list[Any]:
    return [item[field] for item in items]
