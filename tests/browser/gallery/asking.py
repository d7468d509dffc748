"""Questions to agents: none yet, answered, failed, streaming, and where nobody can be asked."""

from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot
from tests.browser.gallery.work import PATH
from tests.support.asking import PRICED, asked_or, codex_says
from tests.support.lab import Lab, wait_for
from tests.support.missions import DONE, WRITE, card, definition
from tests.support.server import Server

REASON = f"The parser already reads one record a line, so a file was the smallest change.\n\nSee <b>{PATH}</b>."
ANSWERS = f"""case $(tail -n 1) in
  Why*) {codex_says(REASON)};;
  Is*) echo 'The model is overloaded' >&2; exit 1;;
  *) {codex_says("Let me look at the tests first.")}; sleep 600;;
esac"""


@contextmanager
def tour(folder):
    with closing(Lab(folder)) as lab:
        server = Server(lab)
        yield server, _shots(lab, server)


def _shots(lab, server):
    worker = {"command": asked_or(ANSWERS, f"{WRITE}; {codex_says('Did it.')}; {DONE}"), **PRICED}
    cards = ["a", card("scripted", script="touch b.txt", needs=["a"])]
    server.post("missions", {"project_id": 1, "definition": definition(worker, cards=cards)}, code=201)
    wait_for(lambda: server.get("missions/1")["status"] == "completed", 120)
    yield Shot("card-unasked", "/cards/1/")
    yield Shot("no-agent", "/cards/2/")
    for text in ("Why a file, and not a table?", "Is it safe to run twice?", "What did you leave out?", "And then?"):
        server.post("cards/1/ask", {"text": text}, code=201)
    wait_for(lambda: server.get("inquiries/3")["answer"], 120)
    yield Shot("card", "/cards/1/")
    yield Shot("attempt", "/attempts/1/")
    lab.pawl("user", "add", "viewer", "--role", "viewer")
    yield Shot("viewer", "/cards/1/", who="viewer")
