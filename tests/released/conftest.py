import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.released import installation
from tests.support.lab import Lab
from tests.support.postgres import Postgres
from tests.support.webhook import Webhook

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/rows.jsonl"))
ON_POSTGRESQL = [
    pytest.mark.fleet,
    pytest.mark.skipif("PAWL_TEST_DATABASE_URL" not in os.environ, reason="left to `make test-fleet`"),
]


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def webhook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=ON_POSTGRESQL)])
def upgraded(request, release, webhook, tmp_path_factory):
    """Today's server on what the release left, which it has migrated as it started. It is called with the old token."""
    with ExitStack() as stack:
        postgres = stack.enter_context(closing(Postgres())) if request.param == "postgresql" else None
        lab = stack.enter_context(closing(Lab(tmp_path_factory.mktemp("released").resolve())))
        if postgres:
            lab.env["PAWL_DATABASE_URL"] = postgres.url
        webhook.received.clear()
        installation.load(lab, release, webhook)
        (lab.out / "upgraded").touch()
        server = installation.Client(lab)
        server.http.headers["Authorization"] = f"Bearer {installation.TOKEN}"
        with closing(server.http):
            yield server
    assert "Traceback" not in server.log.read_text(), server.log.read_text()
