from tests.support.missions import DONE, WRITE, first


def test_an_attempt_whose_runners_all_die_gives_up_its_checkout(bridge, monkeypatch):
    monkeypatch.setattr("control.fleet.card_supervisor._LAUNCHES", 1)
    assert bridge.run(f"{first('kill -9 $PPID; sleep 300', 'true')}; {WRITE}; {DONE}") == "completed"
    assert "its runner keeps dying" in bridge.attempt(1).notes
    assert [slot.name for slot in bridge.lab.home.glob("checkouts/*/agent-*/")] == ["agent-0"]
    assert list(bridge.lab.home.glob("missions/*/attempts/*/*/")) == []
