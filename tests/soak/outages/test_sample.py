"""A seeded sample of the fault matrix, and proof that its checks can fail."""

import os
from contextlib import closing
from random import Random

import pytest

from tests.soak.checks import BrokenError
from tests.soak.outages.runs import Card
from tests.soak.outages.trials import matrix
from tests.soak.outages.world import World
from tests.support.lab import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]
ON_POSTGRESQL = [
    pytest.mark.fleet,
    pytest.mark.skipif("PAWL_TEST_DATABASE_URL" not in os.environ, reason="`make test-fleet` runs it"),
]


def sample():
    """One step for each fault on each database."""
    by_fault = {}
    for trial in matrix():
        by_fault.setdefault((trial.database, trial.fault), []).append(trial)
    random = Random(1)
    chosen = [random.choice(trials) for trials in by_fault.values()]
    return [pytest.param(t, id=str(t), marks=ON_POSTGRESQL if t.database == "postgresql" else ()) for t in chosen]


@pytest.mark.parametrize("trial", sample())
def test_a_run_finishes_by_itself_after_an_outage(trial, tmp_path):
    with closing(World(tmp_path / "world", trial.database)) as world:
        has_asked = trial.play(world)

    assert not has_asked


def test_each_broken_promise_is_noticed(tmp_path):
    with closing(World(tmp_path / "world", "sqlite")) as world:
        run = Card(world)
        run.start()
        wait_for(run.has_ended)
        run.check()
        ledger = world.lab.out / f"paid-{run.name}"

        ledger.write_text("work\nwork\nreview\n")
        assert not run.shows_all_it_has_spent()
        with pytest.raises(BrokenError, match="ran twice"):
            run.check()
        ledger.write_text("unwritten\n" * 3 + "work\nreview\n")
        with pytest.raises(BrokenError, match="the cap was passed"):
            run.check()
        ledger.write_text("work\nreview\n")
        world.lab.git("branch", "-f", run.row()["branch"], "main")
        with pytest.raises(BrokenError, match="what landed"):
            run.check()
