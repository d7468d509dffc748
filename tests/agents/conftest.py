import os

import pytest

from tests.agents import programs
from tests.support.lab import need
from tests.support.models import ModelServer

# Only `make test-agents` sets this, inside the namespace that it makes.
collect_ignore_glob = [] if "PAWL_TEST_AGENTS" in os.environ else ["*"]


@pytest.fixture(autouse=True)
def _offline():
    programs.insist_on_loopback()


@pytest.fixture
def models():
    with ModelServer() as server:
        yield server


@pytest.fixture
def connect(lab, models):
    """connect("claude") readies that program in the lab, and gives the name of the API that it speaks."""

    def ready(name):
        programs.connect(lab, models, name)
        return programs.APIS[name]

    return ready


@pytest.fixture(params=[False, True], ids=["bare", "sandboxed"])
def sandbox(request):
    return {"sandbox": True} if request.param and need("bwrap") else {}
