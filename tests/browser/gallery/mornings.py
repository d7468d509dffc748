"""The overview after an empty night, a good one and a bad one, and the pages that it leads to."""

from contextlib import closing, contextmanager

import psutil

from tests.browser.gallery.camera import Shot, press, unfold
from tests.browser.gallery.work import SPENDS, TEXT, TITLE, agent
from tests.browser.steps import reach, submit
from tests.support.lab import Lab, wait_for
from tests.support.missions import PASS, WRITE, card, says
from tests.support.noisy import in_turn
from tests.support.server import Server


@contextmanager
def tour(folder):
    with closing(Lab(folder, "billing")) as lab:
        server = Server(lab)
        yield server, _shots(lab, server)


def _shots(lab, server):
    yield Shot("empty", "/")
    _good_night(lab, server)
    yield Shot("good", "/")
    yield Shot("experiment", "/experiments/1/")
    yield Shot("experiment-unfolded", "/experiments/1/", unfold)
    yield Shot("mission", "/missions/1/")
    yield Shot("card", "/cards/1/")
    yield Shot("seen", "/", press("Mark as seen"))
    _bad_night(lab, server)
    yield Shot("bad", "/")
    lab.pawl("user", "add", "viewer", "--role", "viewer")
    yield Shot("bad-viewer", "/", who="viewer")
    yield Shot("inbox", "/inbox/")
    yield Shot("card-failed", f"/cards/{server.get('cards?state=failed')['items'][0]['id']}/")
    yield Shot("remove-experiment", "/experiments/1/remove/")
    yield Shot("remove-mission", "/missions/1/remove/")
    yield Shot("remove-refused", "/projects/1/remove/")
    yield Shot("removed", "/missions/1/remove/", press("Remove mission"))


def _start(lab, server, name, command, **tables):
    lab.experiment(f"{SPENDS}; {command}", name=name, agent={"format": "claude"}, **tables)
    [found] = wait_for(lambda: server.get(f"runs?kind=experiment&q={name}")["items"])
    server.post(f"experiments/{found['id']}/start")
    return f"experiments/{found['id']}"


def _good_night(lab, server):
    reach(server, _start(lab, server, "invoice-latency", in_turn(91, 95, 84, 77), n=4), status="finished")
    done = agent(f"{WRITE}; {says(result='phase_complete', summary='Totals are rounded once, at the end.')}")
    cards = [card("round", title="Round half to even"), card("csv", title="Quote commas in the CSV export")]
    mission = submit(server, done, cards=cards, auditor=agent(PASS), title="Close the rounding bugs", gate="true")
    reach(server, f"missions/{mission}", status="completed")
    proposes = agent(f"{WRITE}; {says(result='phase_complete', follow_ups=['Drop the old retry helper'])}")
    mission = submit(
        server, proposes, cards=[card("retry", title="Retry the bank's timeouts")], title="Steady the sync"
    )
    reach(server, f"missions/{mission}", status="waiting")


def _bad_night(lab, server):
    crashed = _start(lab, server, "cold-start", "echo $PPID > $OUT/runner; sleep 3000")
    psutil.Process(int(lab.noted("runner"))).kill()
    reach(server, crashed, status="crashed")
    reach(server, _start(lab, server, "bundle-size", in_turn(104, 101), n=2), status="finished")
    red = {"gate": "! test -e a.txt || { echo 'FAILED test_rows'; false; }", "limits": {"max_attempts": 1}}
    failed = submit(server, agent(WRITE), title=TITLE, **red)
    reach(server, f"missions/{failed}", status="waiting")
    [question] = server.get(f"questions?mission={failed}")["items"]
    server.post(f"questions/{question['id']}/answer", {"choice": "fail", "text": "We'll do this one by hand."})
    blocked = submit(server, agent(says(result="blocked", summary=TEXT)), title="Split the ledger by currency")
    reach(server, f"missions/{blocked}", status="waiting")
    server.post(f"missions/{blocked}/pause")
