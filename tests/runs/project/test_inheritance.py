"""What a mission and an experiment take from the project file, and whose file an error names."""

import tomllib

import pytest

from runs.card.settings.definition import parse_definition
from runs.errors import ConfigError, ConflictError, PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.settings import scaffold
from runs.experiment.settings.config import parse_config
from runs.project.file import parse_project, read_project, write_project
from runs.project.inheritance import Inheritance

WORKER = '[roles.worker]\npreset = "claude"\n'
CARD = '[[cards]]\nkey = "a"\ntitle = "A"\n'
SCORED = '[objective]\ncommand = "true"\ndirection = "min"\n[schedule]\ntotal_budget = "1h"\n'


def mission(project, own):
    return parse_definition(f'title = "T"\n{own}', "m.toml", Inheritance(parse_project(project, "p.toml"), "p.toml"))


def experiment(root, project, own=""):
    write_project(root, project)
    return parse_config(own + SCORED, Folder(root, "x"))


@pytest.mark.parametrize(
    ("project", "own", "whole"),
    [
        ('gate = "a"\nsetup = "b"', 'gate = "c"', 'gate = "c"\nsetup = "b"'),
        ('gate = "a"', 'gate = ""', 'gate = ""'),
        ('protect = ["a"]', "protect = []", "protect = []"),
        ("limits = {usd = 1, tokens = 2}", "limits.usd = 3", "limits = {usd = 3, tokens = 2}"),
        ('base = "old"', 'target = "new"', 'target = "new"'),
        ('variables = {preset = "a"}', 'variables = {command = "b"}', 'variables = {preset = "a", command = "b"}'),
    ],
)
def test_a_runs_own_key_wins_and_tables_merge(project, own, whole):
    assert Inheritance(tomllib.loads(project)).under(tomllib.loads(own)) == tomllib.loads(whole)


@pytest.mark.parametrize("table", ["agent", "roles.worker"])
@pytest.mark.parametrize(
    ("project", "own", "whole"),
    [
        ('preset = "claude", sandbox = true', 'command = "x"', 'command = "x", sandbox = true'),
        ('preset = "claude"', 'model = "m"', 'preset = "claude", model = "m"'),
        ('preset = "claude", model = "m"', 'preset = "Claude"', 'preset = "Claude", model = "m"'),
        ('preset = "claude", model = "m"', 'preset = "codex"', 'preset = "codex"'),
        ('preset = "claude", model = "m"', 'tier = "t"', 'tier = "t"'),
        ('tier = "t"', 'command = "x"', 'command = "x"'),
        ('command = "x", format = "claude", stdin = "prompt"', 'preset = "codex"', 'preset = "codex"'),
        ('command = "x", stdin = "prompt"', 'command = "y"', 'command = "y", stdin = "prompt"'),
        ('tier = "t", env = {A = "1"}', 'env = {B = "2"}', 'tier = "t", env = {A = "1", B = "2"}'),
    ],
)
def test_another_program_replaces_the_inherited_one(table, project, own, whole):
    project, own, whole = (tomllib.loads(f"{table} = {{{keys}}}") for keys in (project, own, whole))
    assert Inheritance(project).under(own) == whole


def test_a_mission_needs_only_a_title_and_a_goal():
    definition = mission(f'gate = "g"\ntests_first = true\nlimits.max_parallel = 2\n{WORKER}', 'goal = "G"')
    assert definition.gate == "g"
    assert definition.tests_first
    assert definition.limits.max_parallel == 2
    assert definition.roles["worker"].preset == "claude"


def test_an_unused_role_is_an_error_only_in_the_missions_own_file():
    spare = '[roles.designer]\npreset = "codex"\n'
    assert "designer" in mission(WORKER + spare, CARD).roles
    with pytest.raises(ConfigError, match=r"m\.toml: no card uses the role 'designer'"):
        mission(WORKER, CARD + spare)


@pytest.mark.parametrize("name", ["designer", "planner"])
def test_a_spare_role_that_a_cap_could_not_hold_is_left_out(name):
    project = f'{WORKER}[roles.{name}]\ncommand = "x {{prompt_file}}"\n'
    assert list(mission(project, f"limits.usd = 1\n{CARD}").roles) == ["worker"]
    with pytest.raises(ConfigError, match="reports no usage"):
        mission(project, f'limits.usd = 1\n{CARD}roles = ["{name}"]')


def test_an_auditor_that_is_unfit_is_never_dropped():
    with pytest.raises(ConfigError, match=r"^p\.toml: limits: a plain command"):
        mission(f'limits.usd = 1\n{WORKER}[roles.auditor]\ncommand = "x {{prompt_file}}"\n', CARD)


def test_a_mistake_in_the_missions_own_key_names_the_mission():
    with pytest.raises(ConfigError, match=r"^m\.toml: roles\.worker\.sandbox"):
        mission(WORKER, 'goal = "G"\nroles.worker.sandbox = "very"')


def test_an_experiment_inherits_the_commands_the_paths_and_the_worker(tmp_path):
    project = """
        gate = "g"
        gate_timeout = "7m"
        setup = "s"
        teardown = "t"
        teardown_timeout = "9s"
        keep_paths = ["build"]
        workdir = "api"
        setup_cache = {key_paths = ["lock"], paths = ["deps"]}
        canary = false
        limits.usd = 5
        pull_request = true
    """
    config = experiment(tmp_path, project + WORKER, 'gate.command = ""\nsetup.timeout = "2m"\n')
    assert (config.gate.command, config.gate.timeout) == ("", 420)
    assert (config.setup.command, config.setup.timeout) == ("s", 120)
    assert (config.teardown.command, config.teardown.timeout) == ("t", 9)
    assert config.iteration.keep_paths == ["build"]
    assert config.workdir == "api"
    assert config.setup_cache.paths == ["deps"]
    assert not config.canary
    assert config.agent.preset == "claude"
    assert config.budget.usd is None
    assert not config.experiment.pull_request


def test_a_new_config_leaves_the_projects_tiers_in_force(tmp_path):
    write_project(tmp_path, 'roles.worker.tiers = ["cheap", "strong"]')
    text, _ = scaffold.starter("x", preset="codex", project=read_project(tmp_path))
    assert parse_config(text, Folder(tmp_path, "x")).agent.ladder == ["cheap", "strong"]


def test_an_experiment_takes_the_workers_tiers_unless_it_names_a_program(tmp_path):
    assert experiment(tmp_path, 'roles.worker.tiers = ["cheap", "strong"]').agent.ladder == ["cheap", "strong"]
    assert parse_config('agent.preset = "codex"\n' + SCORED, Folder(tmp_path, "x")).agent.preset == "codex"


@pytest.mark.parametrize("worker", ["", WORKER])
def test_a_new_config_hides_nothing_that_the_project_gives(tmp_path, worker):
    write_project(tmp_path, f'gate = "g"\nsetup = "s"\ntest_paths = ["t/**"]\n{worker}')
    text, _ = scaffold.starter("x", preset="codex", project=read_project(tmp_path))
    config = parse_config(text, Folder(tmp_path, "x"))
    assert (config.gate.command, config.setup.command) == ("g", "s")
    assert config.boundaries.deny_paths == ["t/**"]
    assert config.agent.preset == ("claude" if worker == WORKER else "codex")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'gaet = "x"', "Did you mean 'gate'"),
        (b'title = "x"', "belongs to one mission"),
        (b'[[cards]]\nkey = "a"', "belongs to one mission"),
        (b'[agent]\npreset = "claude"', r"is called \[roles.worker\]"),
        (b'[gate]\ncommand = "x"', 'Write gate = "..."'),
        (WORKER.encode() + b'gate = "x"', "Move it to the top"),
        (b'workdir = "../x"', "not a folder of the repository"),
        (b"[roles.worker]\nsandbox = true", "exactly one of command and preset"),
        (b"gate = pytest", "not valid TOML"),
        ('gate = "x"'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_in_the_project_file_is_named_with_that_file(tmp_path, content, cause):
    (tmp_path / ".pawl").mkdir()
    (tmp_path / ".pawl/project.toml").write_bytes(content)
    with pytest.raises(PawlError, match=rf"^{tmp_path}/\.pawl/project\.toml: .*{cause}"):
        parse_config(SCORED, Folder(tmp_path, "x"))


def test_the_project_file_is_checked_before_it_is_written_and_is_never_replaced(tmp_path):
    with pytest.raises(ConfigError):
        write_project(tmp_path, "gate = 1")
    assert read_project(tmp_path) == {}
    write_project(tmp_path, 'gate = "first"')
    with pytest.raises(ConflictError):
        write_project(tmp_path, 'gate = "second"')
    assert read_project(tmp_path) == {"gate": "first"}
