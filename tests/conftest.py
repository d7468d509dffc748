import os
import signal
import time

import pytest
from hypothesis import HealthCheck, settings

from tests.support import transactions
from tests.support.disks import Disks
from tests.support.forge import Forge
from tests.support.lab import Lab
from tests.support.server import Server

# The same examples every time, and no verdict by the clock. `make soak` asks for more, and new ones.
settings.register_profile(
    "pawl", deadline=None, derandomize="PAWL_EXAMPLES" not in os.environ, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("pawl")

# Under nohup, what the tests start would ignore their SIGHUP too. A handler, unlike SIG_IGN, isn't inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"db", "transactional_db"} & set(item.fixturenames):
            item.add_marker("database")
        if "fleet" in item.fixturenames:
            item.add_marker("fleet")


@pytest.fixture(autouse=True)
def no_call_inside_a_transaction():
    transactions.offences.clear()
    yield
    assert not transactions.offences, transactions.offences[0]


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    lab.close()


@pytest.fixture
def disks(lab):
    disks = Disks(lab)
    yield disks
    disks.close()


@pytest.fixture
def forge(lab, monkeypatch):
    """The real `gh`, against a mock. Ask for it before starting a server."""
    forge = Forge(lab)
    monkeypatch.setattr("control.delivery.gh.CALLER_ENVIRONMENT", lab.env)
    yield forge
    forge.close()


@pytest.fixture
def utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def serve(lab):
    servers = []

    def start(command="serve", *flags):
        servers.append(Server(lab, command, *flags))
        return servers[-1]

    yield start
    for server in servers:
        server.http.close()
        assert "Traceback" not in server.log.read_text(), server.log.read_text()
