"""A key that an agent writes into a file reaches no branch, ref, file or page, and an error never repeats one."""

import subprocess

import pytest

from runs.card.settings.definition import parse_definition
from runs.errors import ConfigError
from runs.experiment.records.folder import Folder
from runs.experiment.settings.config import parse_config
from runs.project.file import parse_project
from tests.support.either_kind import GOOD, AsExperiment, AsMission
from tests.support.missions import card

KEY = "sk-live-0123456789abcdef"
ENV = {"API_KEY": KEY}


def reachable(lab):
    """The content of every object that a ref keeps."""
    script = "git rev-list --all --objects --no-object-names | git cat-file --batch"
    return subprocess.run(script, shell=True, cwd=lab.repo, capture_output=True, check=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize("sort", [AsExperiment, AsMission])
@pytest.mark.parametrize("leak", ["echo $API_KEY > deps.lock", "touch $API_KEY.txt; mkfifo $API_KEY"])
def test_a_change_with_a_key_is_denied_and_the_key_is_stored_nowhere(bridge, monkeypatch, sort, leak):
    kind = sort(bridge, monkeypatch)
    kind.lab.commit({".gitattributes": "*.lock -diff\n"})
    kind.run(f"{GOOD}; {leak}", agent={"env": ENV})
    (attempt,) = kind.attempts()
    assert "the value of a secret variable" in attempt.notes
    assert kind.kept_paths() == []
    assert KEY.encode() not in reachable(kind.lab)
    files = [path for path in attempt.folder.rglob("*") if path.is_file() and path.name != "packet.json"]
    assert [path.name for path in files if KEY.encode() in path.read_bytes()] == []
    assert KEY not in attempt.notes + attempt.report
    assert b"GIT binary patch" not in (attempt.folder / "changes.diff").read_bytes()


@pytest.mark.slow
def test_the_reports_that_a_runner_keeps_until_its_result_hold_no_key(bridge, monkeypatch):
    kind = AsMission(bridge, monkeypatch)
    attempts = bridge.lab.home / "missions/*/attempts/*"
    copy = f"cat {attempts}/answered.json {attempts}/unchecked.json >> $OUT/meanwhile; true"

    kind.run(f"{GOOD}; mkfifo $API_KEY", agent={"env": ENV}, teardown=copy)

    meanwhile = (bridge.lab.out / "meanwhile").read_text()
    assert "Left out of the change: [redacted]" in meanwhile
    assert KEY not in meanwhile


@pytest.mark.slow
@pytest.mark.parametrize("place", ["file", "earlier commit", "message"])
def test_an_outside_report_with_a_roles_key_is_dropped(bridge, client, place):
    lab = bridge.lab
    lab.commit({".gitattributes": "*.lock -diff\n"})
    bridge.run({"command": "true", "env": ENV}, cards=[card("a", executor="external"), card("b", needs=["a"])])
    lab.git("switch", "-qc", "theirs")
    commit = lab.commit({"deps.lock": "1" if place == "message" else KEY}, KEY if place == "message" else "work")
    if place == "earlier commit":
        commit = lab.commit({"deps.lock": "2"})
    lab.git("switch", "-q", "main")
    lab.git("branch", "-qD", "theirs")
    client.force_login(bridge.owner)
    route = f"/api/v1/cards/{bridge.card().pk}/report"
    assert client.post(route, {"commit": commit}, content_type="application/json").status_code == 200
    bridge.until(lambda: bridge.ends() == ["work failed"])
    assert "the value of a secret variable" in bridge.attempt(1).notes
    assert bridge.landed() == {}
    assert KEY.encode() not in reachable(lab)


MISTAKES = [
    "[TABLE.env]\nAPI_KEY = 4711471147",
    "[TABLE.env]\nplain = 4711471147.5",
    '[TABLE.env]\nAPI_KEY = ["4711471147"]',
    '[TABLE.env]\nAPI_KEY = {value = "4711471147"}',
    '[TABLE.env]\n"API_KEY=4711471147" = ""',
    '[TABLE.env]\nAPI_KEY = "4711471147\\u0000"',
    "[TABLE.env]\nAPI_KEY = sk-4711471147",
    '[TABLE.env]\nAPI_KEY = "4711471147',
    '[TABLE.evn]\nAPI_KEY = "4711471147"',
    '[[TABLE.env]]\nAPI_KEY = "4711471147"',
    '[TABLE]\nenv = "API_KEY=4711471147"',
    '[TABLE]\nenv = ["API_KEY=4711471147"]',
    '[[TABLE]]\nenv = {API_KEY = "4711471147"}',
    '[TABLE.model]\nAPI_KEY = "4711471147"',
    '[TABLE.idle_timeout]\nAPI_KEY = "4711471147"',
    '[roles]\nAPI_KEY = "4711471147"',
    '[env]\nAPI_KEY = "4711471147"',
]


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("file", ["config", "mission", "project"])
def test_an_error_never_repeats_a_value_of_env(lab, file, mistake):
    config = '[objective]\ncommand = "true"\ndirection = "min"\n[schedule]\ntotal_budget = "1h"\n'
    parse = {
        "config": lambda text: parse_config(config + text.replace("TABLE", "agent"), Folder(lab.repo, "x")),
        "mission": lambda text: parse_definition('title = "T"\n' + text.replace("TABLE", "roles.worker"), "m.toml"),
        "project": lambda text: parse_project(text.replace("TABLE", "roles.worker"), "project.toml"),
    }[file]
    with pytest.raises(ConfigError) as refusal:
        parse(mistake.replace("[TABLE]\n", '[TABLE]\npreset = "claude"\n'))
    assert "4711471147" not in str(refusal.value)


@pytest.mark.parametrize("env", [{"API_KEY": 4711471147}, {"A=4711471147": ""}, "A=4711471147", ["4711471147"]])
def test_the_api_never_repeats_a_value_of_env(owner, client, env):
    route = {"name": "r", "tier": "t", "agent": {"command": "true", "stdin": "prompt", "env": env}}
    for body, named in ((route, "agent.env"), ([route], "body"), (route | {"agent": [route["agent"]]}, "agent")):
        reply = client.post("/api/v1/routes", body, content_type="application/json")
        assert reply.status_code == 422
        assert named in reply.text
        assert "4711471147" not in reply.text
