"""What is stored of a mission: its columns, its JSON, and what the database refuses."""

import json

import pytest
from django.db import IntegrityError
from django.utils import timezone

from control.delivery import automatic
from control.models import Attempt, Mission, Route, TaskCard
from control.models.progress import MissionState, Progress
from control.services import cards, experiments, fleet, missions
from control.services.search import CardQuery
from runs.card.settings.spec import CardSpec
from runs.errors import ConfigError, ConflictError
from tests.support.missions import WRITE, card


def submit_for_outsiders(bridge, *keys, **settings):
    """A mission that starts no runner."""
    bridge.submit(None, cards=[card(key, executor="external") for key in keys or "a"], **settings)


def test_stored_json_has_a_version_and_every_value(bridge):
    submit_for_outsiders(bridge)
    written = json.loads(bridge.card().written)
    progress = json.loads(bridge.card().progress)
    state = json.loads(bridge.mission.course)
    assert written.keys() == {"version", *CardSpec.model_fields}
    assert progress.keys() == Progress.model_fields.keys() - {"lanes"} | {"strands"}
    assert state.keys() == MissionState.model_fields.keys()
    assert json.loads(bridge.mission.settings)["version"] == 1
    assert bridge.card().stage == progress["stage"] == "work"


def test_a_mission_opens_and_ends_though_its_settings_would_now_be_refused(bridge, client):
    fleet.save_route({"name": "r", "tier": "t", "agent": {"command": WRITE, "stdin": "prompt"}}, by=bridge.owner)
    bridge.submit({"tier": "t"}, progression="single_step")
    settings = json.loads(bridge.mission.settings) | {"title": "", "goal": "", "progression": "auto"}
    written = json.loads(bridge.card().written) | {"paths": ["a.txt", "back\\slash"], "title": "long " * 100}
    Mission.objects.update(settings=json.dumps(settings), wake_at=timezone.now(), status="active")
    TaskCard.objects.update(written=json.dumps(written))
    Route.objects.update(settings=Route.objects.get().settings | {"stdin": "none"})
    client.force_login(bridge.owner)

    assert bridge.settle() == "completed"
    assert bridge.landed() == {"a.txt": "1"}
    for path in (bridge.mission.get_absolute_url(), bridge.card().get_absolute_url(), "/fleet/", "/api/v1/routes"):
        assert client.get(path).status_code == 200
    assert client.get(f"/api/v1/cards/{bridge.card().pk}").json()["spec"]["paths"] == written["paths"]


def test_a_search_finds_a_cards_words_and_not_the_keys_of_its_json(bridge):
    submit_for_outsiders(bridge)
    assert CardQuery(q="Do a.").rows().count() == 1
    assert CardQuery(q="script").rows().count() == 0


@pytest.mark.parametrize("asked", [False, True])
def test_only_the_setting_asks_for_a_pull_request(bridge, asked):
    submit_for_outsiders(bridge, pull_request=asked, variables={"pull_request": not asked})
    Mission.objects.update(status="completed")
    assert bool(automatic.due()) == asked


def test_a_pause_keeps_its_cause_until_it_is_over(bridge):
    submit_for_outsiders(bridge)
    missions.pause(bridge.mission, by=bridge.owner)
    assert Mission.objects.get().pause_cause == "person"
    missions.resume(bridge.mission, by=bridge.owner)
    assert Mission.objects.get().pause_cause == ""


def test_a_mission_can_be_reopened_unless_it_was_cancelled_as_a_whole(bridge):
    submit_for_outsiders(bridge)
    cards.cancel(bridge.card(), by=bridge.owner)
    assert Mission.objects.get().status == "cancelled"
    cards.retry(bridge.card(), by=bridge.owner)
    missions.cancel(bridge.mission, by=bridge.owner)
    assert Mission.objects.get().was_cancelled
    with pytest.raises(ConflictError, match="has ended"):
        cards.retry(bridge.card(), by=bridge.owner)


@pytest.mark.parametrize(
    ("model", "columns"),
    [
        (Mission, {"status": "asleep"}),
        (Mission, {"pause_cause": "person"}),
        (Mission, {"plan_state": ""}),
        (TaskCard, {"state": "asleep"}),
        (TaskCard, {"stage": ""}),
        (Attempt, {"mission": None}),
        (Attempt, {"halt": "whim"}),
    ],
)
def test_the_database_refuses_a_state_that_cannot_be(bridge, model, columns):
    bridge.submit()
    with pytest.raises(IntegrityError):
        model.objects.update(**columns)


@pytest.mark.parametrize(
    ("fields", "key"),
    [({"needs": ["nowhere"]}, "needs"), ({"reviews": 1}, "reviews"), ({"pipeline": "p"}, "pipeline")],
)
def test_a_cards_error_names_its_field_whatever_the_title(bridge, fields, key):
    bridge.submit()
    with pytest.raises(ConfigError) as caught:
        cards.add(bridge.mission, {"title": "Add user roles", **fields}, by=bridge.owner)
    assert caught.value.key == key


def test_a_new_experiment_cannot_take_the_name_of_a_missions_branch(bridge):
    bridge.lab.experiment()
    config = (bridge.lab.repo / ".pawl/x/config.toml").read_text()
    with pytest.raises(ConfigError, match="pawl/mission-1 is kept for a mission") as caught:
        experiments.create(bridge.project, "mission-1", config, "Go.", by=bridge.owner)
    assert caught.value.key == "name"
    assert not (bridge.lab.repo / ".pawl/mission-1").exists()


def test_an_experiment_made_by_hand_does_not_take_over_a_missions_branch(bridge):
    bridge.submit()
    bridge.lab.experiment(name=f"mission-{bridge.mission.pk}")
    refused = bridge.lab.pawl("run", bridge.lab.folder.name, code=1)
    assert f"{bridge.mission.branch} is kept for a mission" in refused.stderr
    assert bridge.landed() == {}


def test_a_mission_skips_the_number_of_an_older_experiment_which_still_runs(bridge):
    submit_for_outsiders(bridge)
    taken = bridge.mission.pk + 1
    bridge.lab.experiment()
    (bridge.lab.repo / ".pawl/x").rename(bridge.lab.repo / f".pawl/mission-{taken}")
    submit_for_outsiders(bridge)
    bridge.lab.pawl("run", f"mission-{taken}")
    assert bridge.mission.pk == taken + 1
    assert bridge.lab.git("rev-list", "--count", f"main..pawl/mission-{taken}") == "1"


def test_a_card_whose_pattern_holds_a_nul_is_stored(bridge):
    objective = {"command": "true", "direction": "min", "parse": {"kind": "regex", "pattern": "\0(.)"}}
    bridge.submit(cards=[{"key": "a", "title": "A", "best_of": 2, "objective": objective}])
    assert bridge.card().spec.objective.parse.pattern == "\0(.)"
    assert "\0" not in bridge.card().search_text


def test_a_mission_skips_a_number_that_has_a_branch_below_it(bridge):
    bridge.submit()
    taken = bridge.mission.pk + 1
    bridge.lab.git("branch", f"pawl/mission-{taken}/mine")
    bridge.submit()
    assert bridge.mission.pk == taken + 1
