"""The tries of a best_of compare in one unit."""

import pytest

from control.captain.best_try import best_try
from control.models.progress import LaneState
from tests.support.missions import DONE, card


@pytest.mark.parametrize(
    ("scores", "direction", "winner", "failures"),
    [
        ([(850, "ms"), (1.4, "s")], "min", "1", []),
        ([(1.4, "s"), (850, "ms")], "min", "2", []),
        ([(950, "ops/s"), (1.2, "k ops/s")], "max", "2", []),
        ([(3, ""), (2, "")], "min", "2", []),
        ([(850, "ms"), (2, "ticks"), (0.8, "s")], "min", "3", ["Try 2 has no score"]),
    ],
)
def test_the_best_try(scores, direction, winner, failures):
    tries = [LaneState(id=str(number), score=score, unit=unit) for number, (score, unit) in enumerate(scores, 1)]
    said = []
    assert best_try(tries, direction, said.append).id == winner
    assert [words.partition(":")[0] for words in said] == failures


@pytest.mark.slow
def test_a_slower_try_in_a_larger_unit_does_not_land(bridge, client):
    objective = {"command": "cat value.txt", "direction": "min", "parse": {"kind": "metric"}}
    worker = f"v=(0 '1.4 s' '850 ms'); echo METRIC t=${{v[$PAWL_LANE]}} > value.txt; {DONE}"
    assert bridge.run(worker, cards=[card("a", best_of=2, paths=["value.txt"], objective=objective)]) == "completed"
    assert bridge.landed() == {"value.txt": "METRIC t=850 ms"}
    client.force_login(bridge.owner)
    assert "score 1.4 s" in client.get(bridge.card().get_absolute_url()).text
