"""What passes between an experiment's runner and the route desk, which reads the routes from the database."""

from pathlib import Path
from typing import Annotated

from runs.agents.budget import Caps
from runs.agents.failures import Failure
from runs.agents.usage import Charge
from runs.attempt.pacing.settings import Pacing
from runs.files.documents import Document, Moment
from runs.project.settings import RoleSettings
from runs.stored import AsStored


class RouteTerms(Document):
    """A route's agent, with the experiment's own keys laid over it, and what each of its attempts may spend."""

    route: str
    tier: str
    agent: Annotated[RoleSettings, AsStored]
    caps: Caps = Caps()
    stand_in: Charge = Charge()
    pacing: Pacing | None = None


class RouteWanted(Document):
    """The next attempts of an experiment, which are to run side by side."""

    tier: str
    first: int  # the number of the first
    most: int
    caps: Caps  # the experiment's own, for each


class RouteUsed(Document):
    """How a route's provider served the attempts that drew it."""

    route: str
    began_at: Moment
    failure: Failure | None = None
    resets_at: Moment | None = None
    notes: str = ""
    charged: Charge = Charge()  # for those that it failed


class DeskRequest(Document):
    """With neither `wanted` nor `used`, it asks for all the routes of the agent's tiers."""

    root: Path
    name: str
    flavor: str
    agent: Annotated[RoleSettings, AsStored]
    wanted: RouteWanted | None = None
    used: RouteUsed | None = None


class DeskReply(Document):
    routes: list[RouteTerms] = []
    attempts: int = 0  # that the one route has room for
    waits_for: str = ""  # if none has room
    needs_a_person: bool = False
