"""Picking changes: before and after an ablation, a refusal, and the experiment that a pick makes."""

from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot
from tests.support.kept import HandMadeRun
from tests.support.lab import Lab, wait_for
from tests.support.picking import leave
from tests.support.server import Server


@contextmanager
def tour(folder):
    with closing(Lab(folder)) as lab:
        run = HandMadeRun(lab)
        run.keep(fields={"summary": "Named the <b>columns</b> once."}, a="025")
        run.keep(fields={"summary": "Parsed each row once, and kept the result. " * 4}, a=10)
        run.keep(fields={"summary": "Renamed a variable."}, b="025")
        run.keep(fields={"summary": "Joined the strings at the end."}, c=20)
        run.keep(fields={"summary": "Dropped the second pass."}, theirs=20)
        run.revert(5)
        leave(run)
        server = Server(lab)
        yield server, _shots(server)


def _shots(server):
    def do(action, body=None):
        server.post(f"experiments/1/{action}", body, code=202)
        wait_for(lambda: not server.get("experiments/1/picking")["is_measuring"])

    server.until(status="finished")
    yield Shot("source", "/experiments/1/")
    yield Shot("unmeasured", "/experiments/1/picking/")
    do("pick", {"numbers": [2]})
    yield Shot("refused", "/experiments/1/picking/")
    do("ablate")
    do("pick", {"numbers": [1, 2, 4]})
    yield Shot("picked", "/experiments/1/picking/")
    yield Shot("experiment", "/experiments/2/")
    yield Shot("receipt", "/experiments/2/receipt/")
