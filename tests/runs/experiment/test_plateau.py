"""When an experiment moves up a tier, and when it stops."""

from datetime import UTC, datetime

import pytest

from runs.agents.settings import AgentSettings
from runs.experiment.records.state import State
from runs.experiment.settings import tiers
from runs.experiment.settings.config import Config
from runs.experiment.settings.limits import limit_reached

NOW = datetime(2030, 1, 1, tzinfo=UTC)
LADDER = {"tiers": ["cheap", "middle", "strong"]}


def config(agent=LADDER, **iteration):
    objective = {"command": "score", "direction": "min"}
    return Config(objective=objective, schedule={"total_budget": "1h"}, agent=agent, iteration=iteration)


def state(**fields):
    times = {"started_at": NOW, "deadline": NOW.replace(year=2031)}
    return State(experiment="x", branch="pawl/x", base_commit="c", **times, **fields)


@pytest.mark.parametrize(
    ("agent", "stored", "in_force", "above"),
    [
        (LADDER, "", "cheap", "middle"),
        (LADDER, "middle", "middle", "strong"),
        (LADDER, "strong", "strong", None),
        (LADDER, "since removed", "cheap", "middle"),
        ({"tier": "only"}, "", "only", None),
        (AgentSettings(preset="claude"), "strong", "", None),
    ],
)
def test_the_tier_in_force_and_the_next(agent, stored, in_force, above):
    assert tiers.tier_in_force(state(tier=stored), config(agent)) == in_force
    assert tiers.next_tier(state(tier=stored), config(agent)) == above


@pytest.mark.parametrize(
    ("limits", "fields", "why"),
    [
        ({}, {"attempts_without_gain": 4}, None),
        ({}, {"attempts_without_gain": 5}, "no gain in 5 attempts in a row"),
        ({"patience": 2}, {"attempts_without_gain": 2}, "no gain in 2 attempts in a row"),
        ({"patience": 9}, {"attempts_without_gain": 8}, None),
        ({"max_consecutive_noops": 2}, {"consecutive_noops": 2}, "no change 2 times in a row"),
        ({"max_consecutive_noops": 0}, {"consecutive_noops": 3}, None),
    ],
)
def test_what_is_a_plateau(limits, fields, why):
    assert tiers.plateau(state(**fields), config(**limits)) == why


@pytest.mark.parametrize("fields", [{"attempts_without_gain": 3}, {"consecutive_noops": 5}])
def test_a_plateau_stops_a_run_only_on_its_top_tier(fields):
    assert limit_reached(state(tier="middle", **fields), config(patience=3), NOW) is None
    assert limit_reached(state(tier="strong", **fields), config(patience=3), NOW)
