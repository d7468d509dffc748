"""A card in steps: at work, landed in part, and its remainder."""

from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot
from tests.support.card_steps import in_steps, step, worked, worker
from tests.support.lab import Lab, wait_for
from tests.support.missions import card, definition, says, until
from tests.support.server import Server

EXPORT = in_steps(
    step("rows", brief="Give each report its rows as plain values.", paths=["rows.txt"]),
    step(
        "writers",
        step("csv", brief="Write them as CSV, with a <b>heading</b>."),
        step("sheets", brief="Write them as a spreadsheet. Keep dates as dates, and numbers as numbers. " * 3),
        brief="One module for each format.",
        paths=["*.txt"],
    ),
    step("docs", brief="Describe the export in the manual."),
    key="export",
    title="Export the reports",
)


@contextmanager
def tour(folder):
    with closing(Lab(folder)) as lab:
        server = Server(lab)
        yield server, _shots(lab, server)


def _shots(lab, server):
    fails = says(result="failed", summary="No library for spreadsheets is installed.")
    work = worker(sheets=f"{until('go')}; touch sheets.txt; {fails}")
    cards = [EXPORT, card("button", needs=["export"])]
    mission = definition(work, cards=cards, limits={"max_attempts": 1}, approval={"landing": True})
    server.post("missions", {"project_id": 1, "definition": mission}, code=201)
    wait_for(lambda: "sheets" in worked(lab))
    yield Shot("working", "/cards/1/")
    yield Shot("form", "/cards/1/edit/")
    (lab.out / "go").touch()
    wait_for(lambda: server.get("questions")["count"])
    yield Shot("change", "/cards/1/change/")
    server.post("questions/1/answer", {"choice": "approve"})
    wait_for(lambda: server.get("cards/1")["remainder"])
    yield Shot("in-part", "/cards/1/")
    yield Shot("mission", "/missions/1/")
    server.post("cards/3/reject", {"reason": "Nobody needs spreadsheets."})
    wait_for(lambda: server.get("cards/2")["state"] == "blocked")
    yield Shot("blocked", "/cards/2/")
