"""How soon the captain acts, and how a fleet scales."""

import json
import time
from contextlib import closing
from datetime import datetime

from tests.benchmarks.overhead import laboratory
from tests.support.fleet import Fleet
from tests.support.lab import wait_for
from tests.support.missions import WRITE, card, definition
from tests.support.server import Server

LANDINGS = 12


def dispatch_ms(count):
    """From a landing's result.json, written before the branch moves, to the packet.json of the card that needed it."""
    with laboratory() as lab:
        server = Server(lab)
        chain = [card(f"c{number}", needs=[f"c{number - 1}"] * bool(number)) for number in range(count)]
        server.post("missions", {"project_id": 1, "definition": definition(cards=chain)}, code=201)
        folders = [lab.home / f"missions/1/attempts/{number:04}" for number in range(1, 2 * LANDINGS + 2)]
        wait_for((folders[-1] / "packet.json").exists, 300)
        assert {json.loads((folder / "packet.json").read_text())["kind"] for folder in folders[1::2]} == {"land"}
        pairs = zip(folders[1::2], folders[2::2], strict=True)
        return [
            ((work / "packet.json").stat().st_mtime - (land / "result.json").stat().st_mtime) * 1000
            for land, work in pairs
        ]


def dispatch():
    small, large = max(dispatch_ms(LANDINGS + 1)), max(dispatch_ms(1000))
    words = f"ms from landing to dispatch, worst of {LANDINGS}: {small:.0f} in 13 cards, {large:.0f} in 1,000; worse"
    return words, max(small, large), 250


def cards_a_minute(workers, cards):
    with laboratory() as lab, closing(Fleet(lab)) as fleet:
        for number in range(workers):
            fleet.join(f"w{number}", "--width", "1")
        fleet.submit(f"sleep 10; {WRITE}", cards=[f"c{number}" for number in range(cards)], limits={"max_parallel": 8})
        while (mission := fleet.server.get("missions/1"))["status"] == "active":
            time.sleep(1)
        assert mission["status"] == "completed"
        took = datetime.fromisoformat(mission["ended_at"]) - datetime.fromisoformat(mission["created_at"])
        return cards * 60 / took.total_seconds()


def throughput():
    one, four = cards_a_minute(1, 6), cards_a_minute(4, 24)
    words = f"{one:.1f} cards a minute on 1 worker, {four:.1f} on 4, which is {four / one:.2f} times; 3.5/that"
    return words, 3.5 * one / four, 1
