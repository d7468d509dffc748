"""The forms for a new experiment and a new mission, over a project file or the proposal for one."""

import tomllib
from typing import get_args

import pytest

from control.models import Experiment, Mission
from control.web.forms import ExperimentForm
from runs.experiment.settings.config import load_config
from runs.scoring.parse import Parser

PROJECT = """\
gate = "bash gate.sh"
setup = "make deps"
tests_first = true

[roles.worker]
command = "bash work.sh {prompt_file}"
"""
SANDBOXED = PROJECT + "sandbox = true\n"


@pytest.fixture
def post(bridge, client):
    client.force_login(bridge.owner)
    return lambda kind, **fields: client.post(f"/{kind}/new/", {"project": bridge.project.pk, **fields})


def written(lab, name):
    return tomllib.loads((lab.repo / ".pawl" / name / "config.toml").read_text())


def test_a_goal_and_a_scorer_make_an_experiment_that_writes_nothing_inherited(lab, post):
    lab.commit({".pawl/project.toml": PROJECT})
    untouched = {"timeout": "60s", "budget": "5m", "parallel": 1, "accept": "proven", "parse_kind": "float", "gate": ""}

    post("experiments", program="Make the parser faster!\nKeep it right.", scorer="bash score.sh", **untouched)

    assert written(lab, "make-the-parser-faster") == {
        "experiment": {"name": "make-the-parser-faster"},
        "objective": {"command": "bash score.sh", "direction": "min"},
        "iteration": {"max_iterations": 20},
        "schedule": {"total_budget": "2h"},
    }
    config = load_config(Experiment.objects.get().folder)
    assert config.gate.command == "bash gate.sh"
    assert config.agent.command == "bash work.sh {prompt_file}"


@pytest.mark.parametrize(("typed", "denied"), [("", ["tests/**"]), ("docs", ["docs"])])
def test_an_experiment_may_not_change_the_projects_tests_unless_told_otherwise(lab, post, typed, denied):
    lab.commit({".pawl/project.toml": f'test_paths = ["tests/**"]\n{PROJECT}'})
    post("experiments", name="x", program="Be fast.", scorer="true", deny_paths=typed)
    assert written(lab, "x")["boundaries"] == {"deny_paths": denied}


@pytest.mark.parametrize(
    ("goal", "name"),
    [
        ("Be fast", "be-fast-3"),
        ("速くする", "experiment"),
        ("Mission 1", "experiment-mission-1"),
        ("../Über " + "x" * 200, "uber-" + "x" * 35),
    ],
)
def test_the_name_made_from_a_goal_is_valid_and_free(lab, post, goal, name):
    lab.write({".pawl/project.toml": PROJECT, ".pawl/be-fast/program.md": ""})
    lab.git("branch", "pawl/be-fast-2")

    post("experiments", program=goal, scorer="true")

    assert Experiment.objects.get().name == name


def test_a_goal_makes_a_mission_and_what_is_filled_in_wins(lab, post):
    lab.commit({".pawl/project.toml": PROJECT})

    post("missions", goal="Add CSV.")
    post("missions", goal="Add CSV.", gate="make test", tests_first="false", teardown="make clean", landing="true")

    changed, plain = Mission.objects.all()
    assert tomllib.loads(plain.source) == {"goal": "Add CSV."}
    assert plain.definition.gate == "bash gate.sh"
    assert plain.definition.tests_first
    assert changed.definition.gate == "make test"
    assert changed.definition.setup == "make deps"
    assert changed.definition.teardown == "make clean"
    assert changed.definition.approval.landing
    assert not changed.definition.tests_first


@pytest.mark.parametrize(("choice", "confined"), [("", True), ("false", False)])
def test_an_auditor_from_the_form_is_confined_as_the_inherited_worker_is(lab, post, monkeypatch, choice, confined):
    monkeypatch.setattr("runs.process.sandbox.unavailable_reason", lambda: None)  # no command is run
    lab.commit({".pawl/project.toml": SANDBOXED})

    post("missions", goal="Add CSV.", auditor_command="bash audit.sh", sandbox=choice)

    roles = Mission.objects.get().definition.roles
    assert roles["worker"].sandbox is confined
    assert roles["auditor"].sandbox is confined


@pytest.mark.parametrize(
    ("kind", "fields", "wrong"),
    [
        ("missions", {}, "worker"),
        ("missions", {"sandbox": "on", "auditor_command": "true"}, "worker"),
        ("missions", {"worker_command": "true", "usd": 5}, "usd"),
        ("missions", {"worker_command": "true", "tokens": 5}, "tokens"),
        ("missions", {"worker_command": "true", "auditor": "codex", "auditor_command": "true"}, "auditor"),
        ("experiments", {}, "preset"),
        ("experiments", {"agent": "true", "tokens": 5}, "tokens"),
        ("experiments", {"agent": "true", "hidden_paths": "/data"}, "holdout"),
    ],
)
def test_a_refusal_stands_at_the_field_that_can_mend_it(post, kind, fields, wrong):
    refused = post(kind, goal="Add CSV.", program="Be fast.", scorer="true", **fields)

    assert list(refused.context["form"].errors) == [wrong]


@pytest.mark.parametrize(("sent", "shown"), [("on", ""), ("true", "true"), ("false", "false")])
def test_a_worker_typed_into_the_proposal_outranks_the_offered_tick_but_no_choice(post, sent, shown):
    form = post("missions", refresh="project_file", project_file=PROJECT, sandbox=sent).context["form"]

    assert form["sandbox"].value() == shown


@pytest.mark.parametrize(
    ("kind", "fields", "wrong"),
    [
        ("experiments", {"program": "Be fast.", "scorer": "true"}, {"budget": "soon"}),
        ("missions", {"goal": "Add CSV."}, {"usd": 5}),
    ],
)
def test_the_proposal_is_saved_as_edited_and_only_with_its_run(lab, post, client, kind, fields, wrong):
    lab.commit({"Makefile": "test:\n\ttrue\n"})
    assert "gate = &quot;make test&quot;" in client.get(f"/{kind}/new/").text

    refused = post(kind, project_file=PROJECT, **fields, **wrong)
    assert refused.status_code == 422
    assert [fold.title for fold in refused.context["form"].layout["folded"] if fold.is_open] == ["Limits"]
    assert "bash gate.sh&quot;" in refused.text
    misspelt = post(kind, project_file='gaet = "true"', **fields)
    assert "Did you mean 'gate'" in misspelt.context["form"].errors["project_file"][0]
    assert not (lab.repo / ".pawl").exists()

    assert post(kind, project_file=PROJECT.replace("\n", "\r\n"), **fields).status_code == 302
    assert (lab.repo / ".pawl/project.toml").read_text() == PROJECT


def test_a_project_file_that_has_appeared_meanwhile_is_left_as_it_is(lab, post):
    lab.write({".pawl/project.toml": PROJECT})

    refused = post("missions", goal="Add CSV.", worker_command="true", project_file='gate = "mine"')

    assert "exists already" in refused.text
    assert "gate = &quot;mine&quot;" in refused.text
    assert (lab.repo / ".pawl/project.toml").read_text() == PROJECT


@pytest.mark.parametrize(("content", "words"), [("gate = ", "not valid TOML"), (b"\xff", "not UTF-8")])
def test_a_broken_project_file_is_named_on_the_form(lab, post, client, content, words):
    lab.write({".pawl/project.toml": content})

    assert words in client.get("/experiments/new/").text
    assert words in post("missions", goal="Add CSV.").text


def test_every_kind_of_score_is_offered(db):
    offered = [kind for kind, _ in ExperimentForm().fields["parse_kind"].choices]

    assert offered == list(get_args(Parser.model_fields["kind"].annotation))
    assert "regex" in offered


def test_a_benchmarks_name_file_and_unit_reach_the_config(lab, post):
    lab.commit({".pawl/project.toml": PROJECT})
    fields = {"name": "x", "program": "Be fast.", "scorer": "true", "parse_name": "load", "unit": "ms"}

    assert post("experiments", **fields, parse_kind="time").context["form"].errors.keys() == {"parse_kind"}
    assert post("experiments", **fields, parse_kind="go", parse_file="/a").context["form"].errors.keys() == {
        "parse_file"
    }
    post("experiments", **fields, parse_kind="hyperfine", parse_file="out.json")

    objective = written(lab, "x")["objective"]
    assert objective["parse"] == {"kind": "hyperfine", "name": "load", "file": "out.json"}
    assert objective["unit"] == "ms"


def test_a_name_in_use_and_a_missing_held_out_scorer_are_marked_on_their_fields(lab, post):
    lab.commit({".pawl/project.toml": PROJECT})
    lab.experiment()

    refused = post("experiments", name="x", program="Faster.", scorer="bash score.sh", hidden_paths="secret")

    errors = refused.context["form"].errors
    assert errors.keys() == {"name", "holdout"}
    assert "[holdout]" not in errors["holdout"][0]
