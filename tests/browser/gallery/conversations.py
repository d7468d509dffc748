"""An attempt whose worker resumed its conversation, and one whose worker had to start afresh."""

from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot
from tests.support.lab import Lab, wait_for
from tests.support.missions import DONE, WRITE, definition
from tests.support.server import Server
from tests.support.talker import talker

GATE = "! grep -sx '[12]' a.txt"
LOSES_ITS_SECOND_TURN = f'{WRITE}; {DONE}; test $PAWL_ATTEMPT != 2 || rm "$TALK"'


@contextmanager
def tour(folder):
    with closing(Lab(folder)) as lab:
        server = Server(lab)
        yield server, _shots(lab, server)


def _shots(lab, server):
    text = definition(talker(lab, LOSES_ITS_SECOND_TURN), gate=GATE)
    pk = server.post("missions", {"project_id": 1, "definition": text}, code=201)["id"]
    wait_for(lambda: server.get(f"missions/{pk}")["status"] == "completed", 120)
    yield Shot("resumed", "/attempts/2/?tab=prompt")
    yield Shot("afresh", "/attempts/3/?tab=files")
