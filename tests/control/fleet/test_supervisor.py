"""The supervisor, one look at a time."""

import pytest

from control.fleet.experiment_supervisor import ExperimentSupervisor
from tests.support.lab import is_alive, wait_for


@pytest.mark.parametrize("looks", [1, 2])
def test_a_runners_death_shows_and_ends_its_agent_however_soon_after_it_was_first_seen(lab, register, looks):
    lab.experiment("echo $$ > $OUT/agent; sleep 300")
    experiment, supervisor = register(), ExperimentSupervisor()
    supervisor.tick(0)
    runner = lab.spawn("run", "x")
    agent = int(lab.noted("agent"))
    for second in range(1, looks + 1):
        assert supervisor.tick(second)
    runner.kill()
    runner.wait()
    assert not supervisor.tick(looks + 1)
    experiment.refresh_from_db()
    assert experiment.status == "crashed"
    wait_for(lambda: not is_alive(agent))
