"""A limit that is edited while a run stands still counts when it goes on."""

from datetime import UTC, datetime, timedelta

import pytest

from runs.experiment.records.state import State
from runs.experiment.settings.limits import follow_schedule, start_schedule
from runs.experiment.settings.schedule import Schedule
from tests.support.lab import LOWER
from tests.support.missions import until

START = datetime(2027, 1, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)


@pytest.mark.parametrize(
    ("before", "after", "hours"),
    [
        ({"total_budget": "2h"}, {"total_budget": "2h"}, 2),
        ({"total_budget": "2h"}, {"total_budget": "5h"}, 5),
        ({"total_budget": "2h"}, {"total_budget": "1h"}, 1),
        ({"deadline": "8h"}, {"deadline": "8h"}, 8),
        ({"deadline": "8h"}, {"deadline": "4h"}, 7),
        ({"deadline": "8h"}, {"total_budget": "1h"}, 4),
        ({"total_budget": "2h"}, {"deadline": "2027-01-02T00:00:00Z"}, 24),
        (None, {"total_budget": "5h"}, 5),
        (None, {"deadline": "8h"}, 2),
    ],
)
def test_the_deadline_moves_only_with_the_schedule(before, after, hours):
    state = State(experiment="x", branch="pawl/x", base_commit="", started_at=START, deadline=START + 2 * HOUR)
    if before:
        start_schedule(state, Schedule.model_validate(before), START)
    for resumed_at in (START + 3 * HOUR, START + 4 * HOUR):
        follow_schedule(state, Schedule.model_validate(after), resumed_at)
        assert state.deadline == START + hours * HOUR


@pytest.mark.slow
def test_a_pause_is_not_withdrawn_over_an_edit_that_the_runner_has_not_read(lab):
    agent = f"echo > $OUT/began; {until('go')}; {LOWER}"
    lab.experiment(agent, n=2)
    runner = lab.spawn("run", "x")
    lab.noted("began")
    lab.pawl("pause", "x")
    lab.experiment(agent, n=3)
    assert "Resume it then" in lab.pawl("resume", "x", code=1).stderr
    (lab.out / "go").touch()
    runner.wait(60)
    lab.pawl("resume", "x")
    assert len(lab.records()) == 3
