"""The tries of a best_of compare in one unit, and only as far as the measurements tell them apart."""

import pytest

from control.captain.best_try import best_try, clear_winner
from control.models.progress import LaneState
from runs.card.records.measurement import EvidenceOfGain
from runs.scoring.estimates import Interval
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


def paired(gain, reach, finding, start=100, unit="", share_reach=0):
    return EvidenceOfGain(
        score=Interval.around(start - gain, reach),
        gain=Interval.around(gain, reach),
        share=Interval.around(gain / start, (share_reach or reach) / start) if reach else None,
        start_score=start,
        finding=finding,
        is_exact=not reach,
        unit=unit,
    )


def alone(score, reach=0, unit=""):
    return EvidenceOfGain(score=Interval.around(score, reach), is_exact=not reach, unit=unit)


CONTESTS = {
    "a proven gain beats a larger one that isn't": ([paired(30, 40, "inconclusive"), paired(5, 1, "gain")], "2"),
    "the largest proven gain": ([paired(20, 3, "gain"), paired(22, 3, "gain")], "2"),
    "by gain, and not by score": ([paired(10, 2, "gain", start=90), paired(20, 2, "gain", start=120)], "2"),
    "a larger gain that a slower machine explains": ([paired(30, 2, "gain"), paired(40, 4, "gain", start=200)], "1"),
    "a start near zero": ([paired(50, 1, "gain", 1.1, share_reach=9), paired(40, 1, "gain", 0.8, share_reach=9)], "1"),
    "one loss, on two machines": ([paired(-10, 1, "no_gain"), paired(-20, 2, "no_gain", start=200)], None),
    "in one unit": ([paired(200, 9, "gain", 1000, "ms"), paired(0.3, 0.01, "gain", 1, "s")], "2"),
    "noise": ([paired(2, 3, "inconclusive"), paired(-2, 3, "no_gain")], None),
    "the clearly smaller loss": ([paired(-30, 3, "no_gain"), paired(-10, 3, "no_gain")], "2"),
    "clear of one try only": ([paired(-30, 3, "no_gain"), paired(-9, 3, "no_gain"), paired(-8, 3, "no_gain")], None),
    "an exact tie": ([paired(0, 0, "no_gain"), paired(0, 0, "no_gain")], "1"),
    "no start, exact": ([alone(1.4, unit="s"), alone(850, unit="ms")], "2"),
    "no start, apart": ([alone(50, 3), alone(40, 3)], "2"),
    "no start, noise": ([alone(44, 3), alone(40, 3)], None),
    "a start for one only": ([paired(-10, 3, "no_gain"), alone(90, 3)], "2"),
    "from an earlier version": ([90, 80], "2"),
    "one from an earlier version, exact": ([paired(-5, 0, "no_gain"), 80], "2"),
    "one from an earlier version, noisy": ([paired(1, 3, "inconclusive"), 80], None),
    "one from an earlier version, and a proof": ([paired(9, 3, "gain"), 80], "1"),
}


@pytest.mark.parametrize(("figures", "winner"), CONTESTS.values(), ids=CONTESTS)
def test_the_clear_winner(figures, winner):
    by_id = {str(number): each for number, each in enumerate(figures, 1)}
    evidence = {key: each for key, each in by_id.items() if isinstance(each, EvidenceOfGain)}
    tries = [LaneState(id=key, score=each.score.value if key in evidence else each) for key, each in by_id.items()]
    best = clear_winner(tries, evidence, "min", print)
    assert (best and best.id) == winner


@pytest.mark.slow
def test_a_slower_try_in_a_larger_unit_does_not_land(bridge, client):
    objective = {"command": "cat value.txt", "direction": "min", "parse": {"kind": "metric"}}
    worker = f"v=(0 '1.4 s' '850 ms'); echo METRIC t=${{v[$PAWL_LANE]}} > value.txt; {DONE}"
    assert bridge.run(worker, cards=[card("a", best_of=2, paths=["value.txt"], objective=objective)]) == "completed"
    assert bridge.landed() == {"value.txt": "METRIC t=850 ms"}
    client.force_login(bridge.owner)
    assert "score 1.4 s" in client.get(bridge.card().get_absolute_url()).text
