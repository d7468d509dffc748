"""Screening: the comparison with the auditors, a card that was only screened, and one that the screener refuses."""

from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot
from tests.support import screened
from tests.support.lab import Lab
from tests.support.server import Server


@contextmanager
def tour(folder):
    with closing(Lab(folder)) as lab:
        server = Server(lab)
        yield server, _shots(server)


def _shots(server):
    yield Shot("empty", "/screening/")
    screened.run_on(server)
    yield Shot("page", "/screening/")
    yield Shot("no-match", "/screening/?screener=another")
    yield Shot("mission", "/missions/1/")
    yield Shot("card", "/cards/1/")
    yield Shot("card-refused", "/cards/4/")
    yield Shot("card-change", "/cards/4/change/")
