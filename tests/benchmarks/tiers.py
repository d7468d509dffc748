"""What starting on a cheap tier saves: a simulation, with scripted agents on a real server and real runners."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.overhead import laboratory
from tests.support.missions import definition
from tests.support.server import Server
from tests.support.tiers import GATE, LADDER, SHORTFALLS, SOLVES, SOLVES_THE_EASY, route

_TEN_CARDS = ["easy"] * 7 + list(SHORTFALLS)
_CARDS = [f"{kind}-{number}" for number, kind in enumerate(_TEN_CARDS * 10)]


def _spend_of(worker):
    """Spend's answer, once a mission with this worker has landed every card."""
    with laboratory() as lab:
        server = Server(lab)
        server.post("routes", route("cheap", SOLVES_THE_EASY, usd=0.1))
        server.post("routes", route("strong", SOLVES, usd=1))
        server.post("missions", {"project_id": 1, "definition": definition(worker, cards=_CARDS, gate=GATE)}, code=201)
        while (mission := server.get("missions/1"))["status"] == "active":
            time.sleep(2)
        assert mission["status"] == "completed", mission
        assert lab.git("grep", "-l", "^right$", mission["branch"]).count(".txt") == len(_CARDS)
        return server.get("spend")


def cheap_first():
    with ThreadPoolExecutor() as pool:
        tiered, alone = pool.map(_spend_of, [LADDER, {"tier": "strong"}])
    strong = alone["total"]["usd"]
    each = [
        f"{tier['name']} landed {tier['landed']} of {tier['cards']} for ${tier['usd']:.2f}" for tier in tiered["tiers"]
    ]
    words = (
        f"a simulation, in which all {len(_CARDS)} cards landed: {', '.join(each)}; strong alone ${strong:.2f}; ratio"
    )
    return words, tiered["total"]["usd"] / strong, 0.5
