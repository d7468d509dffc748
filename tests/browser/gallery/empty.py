"""A new installation: first with nothing, then with a repository in which nothing has run."""

import sqlite3
from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot, press
from tests.support.lab import Lab, wait_for
from tests.support.missions import definition
from tests.support.server import Server

EVERYWHERE = {
    "overview": "/",
    "inbox": "/inbox/",
    **{name: f"/{name}/" for name in ("runs", "attempts", "cards", "spend", "fleet")},
    **{f"settings-{name}": f"/settings/{name}/" for name in ("account", "team", "notifications", "system", "audit")},
    "admin": "/admin/",
    "admin-attempts": "/admin/control/attempt/",
}


class NotAdded(Lab):
    def spawn(self, *args, **options):
        """`pawl serve` is not told of the repository."""
        return super().spawn(*(arg for arg in args if arg != str(self.repo)), **options)


@contextmanager
def tour(folder):
    with closing(NotAdded(folder)) as lab:
        server = Server(lab)
        yield server, _shots(lab, server)


def _shots(lab, server):
    yield from (Shot(name, path) for name, path in EVERYWHERE.items())
    yield Shot("add-project", "/projects/new/")
    yield Shot("add-project-refused", "/projects/new/", press("Add repository", path=str(lab.out)), 422)
    yield Shot("route-new", "/fleet/routes/new/")
    yield from _doors(lab, server)

    server.post("projects", {"path": str(lab.repo)})
    yield Shot("overview-project", "/")
    lab.experiment(name="lower")
    server.until(name="lower")
    for tab in ("", "attempts", "receipt", "edit"):
        yield Shot(f"experiment-{tab or 'page'}", f"/experiments/1/{tab}/".replace("//", "/"))

    server.http.patch("/api/v1/workers/1", json={"mode": "hold"}).raise_for_status()
    for cards in ((), ("first",)):
        server.post("missions", {"project_id": 1, "definition": definition(cards=cards)}, code=201)
    wait_for(lambda: server.get("attempts")["count"] == 2)
    yield Shot("mission-page", "/missions/1/")
    yield from (Shot(f"mission-{tab}", f"/missions/1/{tab}/") for tab in ("cards", "attempts", "decisions"))
    yield Shot("card", "/cards/1/")
    yield Shot("card-change", "/cards/1/change/")
    yield Shot("card-new", "/missions/1/cards/new/")
    yield Shot("attempt", "/attempts/2/")

    lab.repo = lab.repo.rename(lab.base / "moved")
    wait_for(lambda: server.get("missions/2")["status"] == "waiting")
    yield Shot("moved-overview", "/")
    yield Shot("moved-mission", "/missions/2/")
    yield Shot("moved-where", "/projects/1/move/")
    yield Shot("moved-where-refused", "/projects/1/move/", press("Use this place", path=str(lab.out)), 422)

    with closing(sqlite3.connect(lab.home / "pawl.sqlite3", isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        wait_for(lambda: "stalled: missions" in server.http.get("/healthz").text, 90)
        yield Shot("moved-and-stalled", "/fleet/")


def _doors(lab, server):
    wrong = {"username": "operator", "password": "short"}
    invite = server.post("invites", {"role": "operator"}, code=201)["link"].removeprefix(server.url)
    lab.pawl("user", "add", "viewer", "--role", "viewer")
    yield Shot("sign-in", "/sign-in/", who="")
    yield Shot("sign-in-refused", "/sign-in/", press("Sign in", **wrong), 403, who="")
    yield Shot("sign-in-spent", "/sign-in/spent/", status=403, who="")
    yield Shot("join", invite, who="")
    yield Shot("join-refused", invite, press("Make my account", **wrong, again="other"), 422, who="")
    yield Shot("join-spent", "/join/spent/", status=403, who="")
    yield Shot("403", "/settings/team/", status=403, who="viewer")
    yield Shot("404", "/experiments/99/", status=404)
    yield Shot("api-docs", "/api/v1/docs", lambda page: page.get_by_text("/api/v1/invites").first.wait_for())
