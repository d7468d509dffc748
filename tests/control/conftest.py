import pytest

from control.daemon import periodic
from control.fleet import jobs, launcher
from control.services import accounts, projects
from tests.support.bridge import Bridge
from tests.support.by_hand import ByHand


@pytest.fixture
def owner(db, client):
    user = accounts.owner()
    client.force_login(user)
    return user


@pytest.fixture
def register(lab, owner):
    """Add the lab's repository as it is now, and return its one experiment."""
    return lambda: projects.register(str(lab.repo), by=owner).experiments.get()


@pytest.fixture
def bridge(lab, transactional_db, monkeypatch):
    monkeypatch.setenv("PAWL_HOME", str(lab.home))
    monkeypatch.setattr(launcher, "CALLER_ENVIRONMENT", lab.env)
    monkeypatch.setattr(periodic, "start_heartbeat", lambda name, stopped: None)  # a database in memory has one thread
    lab.home.mkdir()
    return Bridge(lab, accounts.owner())


@pytest.fixture
def one_machine(monkeypatch):
    """On PostgreSQL too. With a remote, the work would otherwise wait for a fleet's worker."""
    monkeypatch.setattr(jobs, "is_fleet", lambda: False)


@pytest.fixture
def by_hand(bridge, monkeypatch):
    return ByHand(bridge, monkeypatch)
