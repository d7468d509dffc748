"""A pull request's life: held back, open with feedback, out of reach, and merged."""

from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot, press
from tests.support.forge import RATE_LIMIT, Forge
from tests.support.lab import Lab, wait_for
from tests.support.missions import definition
from tests.support.server import Server

PAGE = "/missions/1/"
HUNK = "@@ -0,0 +1,2 @@\n+def pairs(values):\n+    return [(a, b) for a in values for b in values if a < b]"
LOG = "collected 41 items\nFAILED tests/test_pairs.py::test_empty - IndexError\n##[error]exit code 1"


@contextmanager
def tour(folder):
    with closing(Lab(folder)) as lab, closing(Forge(lab)) as forge:
        lab.commit({"draft.txt": ""}, "Try a quicker import")
        server = Server(lab)
        yield server, _shots(forge, server)


def _shots(forge, server):
    server.post("missions", {"project_id": 1, "definition": definition(pull_request=True)}, code=201)
    wait_for(lambda: server.get("missions/1")["private_commits"], 120)
    yield Shot("private", PAGE)
    server.post("missions/1/deliver?include_private=true")
    [pull] = forge.pulls
    forge.comment(pull, "This is quadratic. Could it sort first?", path="pairs.py", line=2, diff_hunk=HUNK)
    forge.review(pull, "CHANGES_REQUESTED")
    for name, conclusion in (("test (3.11)", "FAILURE"), ("test (3.13)", None), ("lint", "SUCCESS")):
        forge.check(pull, name, conclusion, LOG)
    forge.commit("main", {"a.txt": "theirs\n"})
    server.post("missions/1/pull-request/refresh")
    yield Shot("open", PAGE)
    yield Shot("inbox", "/inbox/")
    forge.trouble = RATE_LIMIT
    yield Shot("rate-limit", PAGE, press("Refresh"), 409)
    forge.trouble = None
    forge.commit("main", {"a.txt": "1\n"})
    forge.squash(pull)
    server.post("missions/1/pull-request/refresh")
    yield Shot("merged", PAGE)
