"""Cards that have moved up a tier, and what Spend makes of them."""

from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot
from tests.support.lab import Lab, wait_for
from tests.support.missions import definition
from tests.support.server import Server
from tests.support.tiers import GATE, LADDER, SOLVES, SOLVES_THE_EASY, route


@contextmanager
def tour(folder):
    with closing(Lab(folder)) as lab:
        server = Server(lab)
        server.post("routes", route("cheap", SOLVES_THE_EASY, usd=0.12, name="small-model-on-the-teams-own-gateway"))
        server.post("routes", route("strong", SOLVES, usd=1.35, name="large-model"))
        mission = definition(LADDER, cards=["alike", "blocked", "easy"], gate=GATE)
        server.post("missions", {"project_id": 1, "definition": mission}, code=201)
        wait_for(lambda: server.get("missions/1")["status"] == "completed", 180)
        yield server, [Shot("card", "/cards/1/"), Shot("spend", "/spend/")]
