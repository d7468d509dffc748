"""What a browser sent from the released forms still makes the same run.

released_forms.json holds such posts, each with the TOML that the forms of commit 8e5e1d8 wrote for it.
"""

import json
from pathlib import Path

import pytest

from control.models import Experiment, Mission
from runs.card.settings.definition import parse_definition
from runs.experiment.settings.config import load_config, parse_config

RECORDED = json.loads(Path(__file__).with_name("released_forms.json").read_text())


@pytest.fixture
def post(lab, bridge, client, monkeypatch):
    monkeypatch.setattr("runs.agents.settings.AgentSettings.require_runnable", lambda *args: None)  # no agent is run
    lab.commit({"Makefile": "test:\n\ttrue\n"})  # for which today's forms would propose a project file
    client.force_login(bridge.owner)
    return lambda kind, fields: client.post(f"/{kind}/new/", {"project": bridge.project.pk, **fields})


@pytest.mark.parametrize("recorded", RECORDED["experiments"])
def test_an_experiment_is_the_same(lab, post, recorded):
    assert post("experiments", recorded["posted"]).status_code == 302

    folder = Experiment.objects.get().folder
    assert load_config(folder).model_dump() == parse_config(recorded["wrote"], folder).model_dump()
    assert folder.program.read_text() == "Lower it.\n"
    assert not (lab.repo / ".pawl/project.toml").exists()


@pytest.mark.parametrize("recorded", RECORDED["missions"])
def test_a_mission_is_the_same(lab, post, recorded):
    assert post("missions", recorded["posted"]).status_code == 302

    assert Mission.objects.get().definition.model_dump() == parse_definition(recorded["wrote"], "then").model_dump()
    assert not (lab.repo / ".pawl").exists()
