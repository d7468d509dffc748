import pytest

from tests.support.clones import Clones


@pytest.fixture
def clones(lab, monkeypatch):
    return Clones(lab, monkeypatch)
