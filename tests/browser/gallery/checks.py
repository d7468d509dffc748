"""A first run on a repository: the proposed project file, the Check button, the canary, and a card's tests."""

from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot, press, unfold
from tests.browser.gallery.work import PATH
from tests.support.lab import LOWER, Lab, wait_for
from tests.support.missions import DONE, card, definition
from tests.support.server import Server

GATE = "for test in tests/*.sh; do bash $test || exit 1; done"
PIPED = "bash tests/value.sh | tail -n 20"
MISSING = ".venv/bin/pytest -q"
WORKER = f"[roles.worker]\ncommand = '{LOWER}'\nstdin = 'prompt'\n"
# What the worker does for each card. After the first: a test that proves nothing, no test, and a weakened one.
CHANGES = {
    "proven": f"touch new.txt; echo 'echo \"FAILED <b>{PATH}</b>\"; test -e new.txt' > tests/new.sh",
    "idle": "touch other.txt; echo true > tests/idle.sh",
    "untested": "touch third.txt",
    "weakened": "echo wrong > value.txt; echo true > tests/value.sh",
}


@contextmanager
def tour(folder):
    with closing(Lab(folder)) as lab:
        lab.commit(
            {"Makefile": f"test:\n\t{GATE.replace('$', '$$')}\n", "tests/value.sh": "grep -x '[0-9]*' value.txt"}
        )
        server = Server(lab)
        yield server, _shots(lab, server)


def _shots(lab, server):
    yield from _forms(lab)
    yield from _experiment(lab, server)
    yield from _missions(server)
    yield from _cards(server)


def _check(until, **fields):
    """A `then` that fills in fields, presses Check, and waits for the panel to show these words."""

    def then(page):
        if fields:
            unfold(page)
        press("Check", **fields)(page)
        page.locator("#check").get_by_text(until).first.wait_for(timeout=120_000)

    return then


def _stopped(page):
    _check("Collecting", setup="echo Collecting pytest; sleep 3000")(page)
    press("Stop the check")(page)
    page.get_by_text("The check was stopped").wait_for()


def _outdated(page):
    _check("Ready to start")(page)
    page.get_by_label("Goal").fill("Add CSV.")


def _forms(lab):
    mission, experiment = "/missions/new/", "/experiments/new/"
    yield Shot("mission-proposal", mission)
    yield Shot("experiment-proposal", experiment)
    lab.write({".pawl/project.toml": "gate = 'make test'"})
    yield Shot("mission-no-agent", mission, press("Start mission", goal="Add CSV."), 422)
    lab.write({".pawl/project.toml": "gaet = 'make test'"})
    yield Shot("project-file-wrong", mission)
    lab.commit({".pawl/project.toml": f"gate = '{GATE}'\n\n{WORKER}"})
    yield Shot("mission-inheriting", mission, unfold)
    yield Shot("experiment-inheriting", experiment)
    yield Shot("running", mission, _check("Collecting", setup=f"echo Collecting {PATH}; sleep 3000"))
    yield Shot("stopped", mission, _stopped)
    yield Shot("failed", mission, _check("The check failed", gate=MISSING))
    yield Shot("ready", experiment, _check("Ready to start", scorer="bash score.sh", unit="ms"))
    yield Shot("outdated", mission, _outdated)


def _experiment(lab, server):
    lab.experiment(name="lower", n=2, canary=True, gate={"command": PIPED}, objective={"unit": "ms"})
    server.until(name="lower")
    yield Shot("experiment-warned", "/experiments/1/", _check("Ready to start, with"))
    server.post("experiments/1/start")
    server.until(status="finished")
    yield Shot("experiment-finished", "/experiments/1/")
    yield Shot("experiment-receipt", "/experiments/1/receipt/")


def _submit(server, text, status):
    """Start a mission, and give its id once it has this status."""
    pk = server.post("missions", {"project_id": 1, "definition": text}, code=201)["id"]
    wait_for(lambda: server.get(f"missions/{pk}")["status"] == status, 120)
    return pk


def _missions(server):
    page = f"/missions/{_submit(server, definition(gate=MISSING, canary=True), 'waiting')}/"
    yield Shot("mission-question", page)
    yield Shot("mission-edit", f"{page}edit/")
    yield Shot("mission-edit-refused", f"{page}edit/", press("Save", gate_timeout="soon"), 422)
    late = definition("sleep 300", limits={"deadline": "2s"})
    yield Shot("mission-deadline", f"/missions/{_submit(server, late, 'waiting')}/")
    page = f"/missions/{_submit(server, definition(gate=PIPED, canary=True), 'completed')}/"
    yield Shot("mission-warned", page)
    yield Shot("mission-definition", f"{page}definition/")


def _cards(server):
    worker = f"case $PAWL_CARD in {' '.join(f'{key}) {change};;' for key, change in CHANGES.items())} esac; {DONE}"
    cards = [card(key, paths=["value.txt", "tests/value.sh"] if key == "weakened" else []) for key in CHANGES]
    text = definition(worker, cards=cards, approval={"landing": True})
    pk = _submit(server, text, "waiting")
    wait_for(lambda: server.get(f"questions?mission={pk}")["count"] == len(CHANGES), 120)
    for each in server.get(f"cards?mission={pk}")["items"]:
        yield Shot(f"card-{each['key']}", f"/cards/{each['id']}/", unfold)
        yield Shot(f"change-{each['key']}", f"/cards/{each['id']}/change/")
