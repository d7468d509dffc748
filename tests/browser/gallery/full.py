"""A team's installation in use: the demo, and a second repository with the runs of work.py."""

from contextlib import closing, contextmanager

import psutil

from tests.browser.gallery import work
from tests.browser.gallery.camera import Shot, press, unfold
from tests.browser.gallery.empty import EVERYWHERE
from tests.support.lab import Lab, wait_for
from tests.support.server import Server
from tests.support.webhook import Webhook


@contextmanager
def tour(folder):
    with closing(Lab(folder, work.REPOSITORY)) as lab, Webhook() as good, Webhook() as broken:
        (lab.out / "gh").write_text("#!/bin/sh\necho https://git.example.com/payments/pull/1\n")
        (lab.out / "gh").chmod(0o755)
        lab.env["PATH"] = f"{lab.out}:{lab.env['PATH']}"
        server, broken.status = Server(lab, "demo"), 500
        for name, hook in (("Team chat", good), ("The pager of whoever is on call for settlement this week", broken)):
            server.post("notifications/destinations", {"name": name, "url": hook.url}, code=201)
        yield server, _shots(lab, server)


def _shots(lab, server):
    project, experiments = work.experiments(lab, server)
    missions = work.missions(server, project)
    _add_people(lab, server)
    psutil.Process(int(lab.noted("runner"))).kill()
    for status, pk in (("finished", 1), *experiments.items()):
        _reach(server, f"experiments/{pk}", status)
    for pk in (1, missions["plan"], missions["follow-up"]):
        _reach(server, f"missions/{pk}", "waiting")
    _reach(server, f"missions/{missions['completed']}", "completed")
    wait_for(lambda: server.get(f"questions?mission={missions['busy']}")["count"] == 3)

    yield from (Shot(name, path) for name, path in EVERYWHERE.items())
    yield Shot("overview-viewer", "/", who="viewer")
    yield Shot("inbox-editing", "/inbox/", unfold)
    yield Shot("attempts-filtered", f"/attempts/?mission={missions['busy']}&kind=work&since=never", status=400)
    yield Shot("runs-none-match", "/runs/?q=nowhere")
    yield from _experiments(server, experiments)
    yield from _attempts(server, experiments)
    yield from _missions(lab, server, missions)
    yield from _cards(server, missions)
    yield Shot("settings-destination", "/settings/notifications/2/")
    yield Shot("settings-invited", "/settings/team/", press("Make an invite link"))
    yield Shot("admin-app", "/admin/control/")
    yield Shot("admin-attempt", f"/admin/control/attempt/{_attempt(server, 'mission=1&kind=work')}/change/")
    yield Shot("admin-user", "/admin/control/user/2/change/")
    yield Shot("admin-history", "/admin/control/user/2/history/")
    yield Shot("admin-add-refused", "/admin/control/attempt/add/", status=403)
    yield Shot("admin-delete-refused", "/admin/control/attempt/1/delete/", status=403)


def _reach(server, path, status):
    wait_for(lambda: server.get(path)["status"] in (status, "failed"), 180)
    assert server.get(path)["status"] == status, server.get(path)


def _add_people(lab, server):
    for name, role in (("viewer", "viewer"), ("operator-on-call-for-settlement@example.com", "operator")):
        lab.pawl("user", "add", name, "--role", role)
    server.post("invites", {"role": "operator", "note": "For whoever takes over the settlement report"}, code=201)
    server.post("me/tokens", {"name": "The nightly job that starts the benchmarks"}, code=201)


def _attempt(server, query):
    return server.get(f"attempts?{query}&sort=number")["items"][0]["id"]


def _experiments(server, ids):
    for text in ("Try a grid before a k-d tree.", work.TEXT):
        server.post(f"experiments/{ids['running']}/guidance", {"text": text})
    yield Shot("experiment-demo", "/experiments/1/")
    yield from (Shot(f"experiment-{status}", f"/experiments/{pk}/") for status, pk in ids.items())
    yield Shot("experiment-viewer", f"/experiments/{ids['running']}/", who="viewer")
    page = f"/experiments/{ids['finished']}/"
    yield Shot("experiment-attempts", f"{page}attempts/")
    yield Shot("experiment-edit-refused", f"{page}edit/", press("Save", config="[objective]\ncomand = 1\n"), 422)
    yield Shot("experiment-receipt", "/experiments/1/receipt/")
    server.post(f"experiments/{ids['finished']}/verify", code=202)
    wait_for(lambda: server.get(f"experiments/{ids['finished']}/receipt")["measurement"])
    yield Shot("experiment-receipt-measured", f"{page}receipt/")
    yield Shot("experiment-new", "/experiments/new/")


def _attempts(server, ids):
    merged = _attempt(server, f"experiment={ids['finished']}&outcome=merged")
    comment = {"path": work.PATH, "line": 2, "text": work.TEXT}
    server.post(f"attempts/{merged}/review", {"text": "Keep this, but name it.", "comments": [comment]}, code=201)
    for tab in ("diff", "output", "checks", "prompt", "files"):
        yield Shot(f"attempt-{tab}", f"/attempts/{merged}/?tab={tab}", unfold if tab == "output" else None)
    invalid = _attempt(server, f"experiment={ids['finished']}&outcome=invalid")
    yield Shot("attempt-invalid", f"/attempts/{invalid}/")
    running = server.get(f"attempts?experiment={ids['running']}&sort=-number")["items"][0]["id"]
    yield Shot("attempt-running", f"/attempts/{running}/")


def _missions(lab, server, ids):
    yield Shot("mission-demo", "/missions/1/")
    yield from (Shot(f"mission-{kind}", f"/missions/{pk}/") for kind, pk in ids.items())
    for tab in ("cards", "attempts", "decisions", "definition"):
        yield Shot(f"mission-{tab}", f"/missions/{ids['busy']}/{tab}/")
    page, deliver = f"/missions/{ids['completed']}/", press("Push and open a pull request")
    yield Shot("mission-delivery-refused", page, deliver, 409)
    lab.git("init", "-q", "--bare", "../remote.git")
    lab.git("remote", "add", "origin", "../remote.git")
    yield Shot("mission-delivered", page, deliver)
    lab.git("clone", "-q", ".", "../colleague")
    (lab.base / "colleague/a.txt").write_text("A colleague's\n")
    lab.git("-C", "../colleague", "add", "a.txt")
    lab.git("-C", "../colleague", "commit", "-qm", "Add a.txt")
    lab.git("-C", "../colleague", "push", "-q", "../remote.git", "HEAD")
    yield Shot("mission-behind", page)
    yield Shot("mission-new", "/missions/new/")
    yield Shot("mission-new-refused", "/missions/new/?toml", press("Start mission", toml="titel = 1"), 422)


def _cards(server, missions):
    ids = {
        each["key"]: each["id"] for pk in (1, missions["busy"]) for each in server.get(f"cards?mission={pk}")["items"]
    }
    states = {"contest": "faster", "approval": "stream", "blocked": "stuck", "lanes": "slow", "outside": "outside"}
    yield from (Shot(f"card-{state}", f"/cards/{ids[key]}/") for state, key in states.items())
    yield Shot("card-edit", f"/cards/{ids['stream']}/edit/")
    yield Shot(
        "card-change", f"/cards/{ids['stream']}/change/", lambda page: page.locator(".diff td button").last.click()
    )
    attempt = _attempt(server, f"card={ids['stream']}")
    yield Shot("card-attempt", f"/attempts/{attempt}/")
