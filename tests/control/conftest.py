import pytest

from control.services import accounts, projects


@pytest.fixture
def owner(db, client):
    user = accounts.owner()
    client.force_login(user)
    return user


@pytest.fixture
def register(lab, owner):
    """Add the lab's repository as it is now, and return its one experiment."""
    return lambda: projects.register(str(lab.repo), by=owner).experiments.get()
