import os

import pytest

from tests.support.fleet import Fleet

collect_ignore_glob = [] if "PAWL_TEST_DATABASE_URL" in os.environ else ["*"]  # `make test-fleet` sets it


@pytest.fixture
def fleet(lab, request):
    fleet = Fleet(lab, lease=getattr(request, "param", "6s"))
    yield fleet
    fleet.close()
    for log in lab.base.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()
