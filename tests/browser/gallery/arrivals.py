"""Work that arrives by itself: labelled issues, schedules and a backlog."""

import sqlite3
from contextlib import closing, contextmanager

import tomli_w

from tests.browser.gallery import work
from tests.browser.gallery.camera import Shot, unfold
from tests.support.forge import RATE_LIMIT, Forge
from tests.support.lab import Lab, wait_for
from tests.support.missions import definition, until
from tests.support.server import Server

PROJECT = {
    "issues": {"label": "pawl"},
    "schedules": [
        {"cron": "30 2 * * 1-5", "timezone": "Europe/Berlin", "mission": "missions/update-dependencies.toml"},
        {"cron": "0 12 * * 6", "timezone": "Europe/Berlin", "mission": "missions/update-dependencies.toml"},
        {"cron": "@weekly", "mission": "missions/gone.toml"},
        {"cron": "@daily", "experiment": "x"},
    ],
}


@contextmanager
def tour(folder):
    with closing(Lab(folder, work.REPOSITORY)) as lab, closing(Forge(lab)) as forge:
        lab.env["PAWL_FORGE_POLL"] = "1s"
        lab.experiment()
        lab.commit(
            {
                ".pawl/project.toml": tomli_w.dumps(PROJECT),
                ".task-golem/tasks.jsonl": '{"schema_version":1}\n',
                "missions/update-dependencies.toml": definition(until("go")),
            }
        )
        forge.add_issue("Plurals of words in -us are wrong", "To see it:\n\n```\npluralize('bus')\n```", ["pawl"])
        forge.add_issue(f"A long title, {'and so on ' * 20}", work.TEXT, ["pawl"])
        server = Server(lab)
        yield server, _shots(lab, forge, server)


def _shots(lab, forge, server):
    wait_for(lambda: server.get("suggestions")["count"] == 2)
    yield Shot("inbox", "/inbox/", unfold)

    forge.trouble = RATE_LIMIT
    with closing(sqlite3.connect(lab.home / "pawl.sqlite3", timeout=30)) as database, database:
        database.execute("UPDATE control_scheduledwork SET next_at = '2020-01-01 00:00:00' WHERE kind = 'mission'")
    wait_for(lambda: all(each["outcome"] for each in server.get("schedules")["items"] if each["kind"] == "mission"))
    wait_for(lambda: "rate limit" in server.http.get("/").text)
    yield Shot("overview", "/")
