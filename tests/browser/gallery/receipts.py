"""Charts and receipts of runs with a history: drift, combinations, a revert, a new scorer and odd gains."""

from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot
from tests.support.kept import HandMadeRun
from tests.support.lab import Lab
from tests.support.merged import merge
from tests.support.server import Server

GUARD = {"name": "memory", "holds": True, "tolerance": "5%", "baseline": 50, "value": 51.5, "unit": "MB"}


@contextmanager
def tour(folder):
    with closing(Lab(folder)) as lab:
        server = Server(lab)
        yield server, _shots(folder, server)


def _shots(folder, server):
    stories = {"night": _night, "scorer": _new_scorer, "implausible": _implausible, "zero": _from_zero}
    stories["watched"] = _watched
    stories["updated"] = _updated
    for pk, (name, story) in enumerate(stories.items(), 1):
        run = HandMadeRun(Lab(folder, name))
        story(run)
        server.post("projects", {"path": str(run.lab.repo)})
        yield Shot(f"{name}-chart", f"/experiments/{pk}/")
        yield Shot(f"{name}-receipt", f"/experiments/{pk}/receipt/")
    yield Shot("overview", "/")


def _night(run):
    run.keep(fields={"summary": "Parsed each row once, and kept the result."}, a=17)
    run.noisy("discarded", -0.01, speed=0.7)
    run.noisy("discarded", 0.025, evidence={"finding": "promising"}, summary="Moved the <b>lookup</b> out of the loop.")
    run.noisy("discarded", -0.06, speed=1.3)
    run.noisy("discarded", 0.02, evidence={"finding": "promising"}, summary="Joined the strings at the end. " * 6)
    checks = run.checks | {"gate": "python -m pytest -q tests/"}
    run.combine({3: {"b": 23}, 5: {"c": 23}}, {"checks": checks, "holdout": "passed", "guards": [GUARD]})
    run.keep(fields={"parent_iter": 4, "summary": "Dropped the second pass."}, a=12)
    run.revert(7)
    run.noisy("discarded", 0.004, includes=[2, 4])
    run.colleague(on="pawl/x")


def _new_scorer(run):
    run.keep({"checks": None}, a=15)
    run.noisy("discarded", -0.04)
    run.keep(b=20)
    run.lab.experiment(objective={"command": "bash score.sh | sed s/$/000/", "unit": "us"})
    run.take_up_scorer(baseline=100_000, unit="us")
    run.noisy("discarded", -0.03, speed=1000, unit="us")
    run.record("merged", 85_000, 78_000, commit=run.commit(5, c=18), unit="us")


def _implausible(run):
    run.keep(a=20)
    run.keep({"implausible": True}, {"summary": "Cached every answer."}, b=-69)


def _from_zero(run):
    run.take_up_scorer(baseline=0)
    run.record("discarded", 0, 4)
    run.record("merged", 0, -29, commit=run.commit(2, a=1))


def _watched(run):
    lab = run.lab
    run.keep(fields={"summary": "Parsed each row once, and kept the result."}, a=5)
    lab.git("checkout", "-q", "main")
    lab.pawl("watch", "x", code=1)
    merge(lab, "squash")
    lab.pawl("watch", "x")
    lab.commit({"score.sh": "exit 1"})
    lab.pawl("watch", "x", code=1)
    lab.git("revert", "--no-edit", "HEAD")
    lab.commit({"c": "42\n"}, "Check <b>every</b> row against the schema, also those that were checked before")
    lab.pawl("watch", "x", code=1)


def _updated(run):
    lab = run.lab
    run.keep(a=15)
    run.keep(b=20)
    run.save(target="main")
    lab.experiment(gate={"command": "test ! -e broken || { echo '<b>1 failed</b>'; false; }"})
    lab.git("checkout", "-q", "main")
    lab.commit({"theirs": "5\n"})
    lab.pawl("update", "x")
    lab.commit({"broken": ""})
    lab.pawl("update", "x", code=1)
