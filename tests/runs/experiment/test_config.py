import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from runs.errors import ConfigError, PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.settings import scaffold
from runs.experiment.settings.boundaries import Boundaries
from runs.experiment.settings.config import load_config, parse_config
from runs.experiment.settings.schedule import parse_deadline

FOLDER = Folder(Path("/repo"), "x")
VALID = """\
[objective]
command = "bash score.sh"
direction = "min"
[schedule]
total_budget = "1h"
[agent]
command = "agent {prompt_file}"
"""


def with_key(table, line):
    return (
        VALID.replace(f"[{table}]\n", f"[{table}]\n{line}\n")
        if f"[{table}]" in VALID
        else f"{VALID}[{table}]\n{line}\n"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            with_key("boundaries", "deny_path = []"),
            "unknown key 'deny_path' in [boundaries]. Did you mean 'deny_paths'?",
        ),
        (f"deadline = 'tomorrow'\n{VALID}", "unknown key 'deadline'. It belongs under [schedule]."),
        (with_key("objective", "pattern = '(a)'"), "It belongs under [objective.parse]."),
        (with_key("gates", "command = 'x'"), "Did you mean 'gate'?"),
        (with_key("objective", "parse = {kind = 'regex', patern = '(a)'}"), "Did you mean 'pattern'?"),
        (with_key("objective", "parse = {kind = 'regex', pattern = '(a'}"), "not a valid regex"),
        (with_key("objective", "parse = {kind = 'regex', pattern = 'a'}"), "has no group"),
        (with_key("objective", "parse = {pattern = '(a)'}"), 'pattern and kind = "regex" go together'),
        (with_key("objective", "parse = {kind = 'jq', path = '.a['}"), "is not understood"),
        (with_key("objective", "parse = 'float'"), "objective.parse: should be a table"),
        (with_key("objective", "timeout = 60"), "objective.timeout: '60' is not a duration"),
        (with_key("iteration", "max_iterations = -1"), "iteration.max_iterations"),
        (with_key("iteration", "budget = '0s'"), "more than zero"),
        (with_key("boundaries", "deny_paths = 'tests'"), "boundaries.deny_paths: should be a valid list"),
        (with_key("boundaries", r"deny_paths = ['tests\unit']"), "backslash"),
        (with_key("schedule", "deadline = '9am'"), "exactly one of"),
        (VALID.replace('total_budget = "1h"', ""), "exactly one of"),
        (VALID.replace('total_budget = "1h"', "deadline = 'soon'"), "'soon' is not a deadline"),
        (VALID.replace('"min"', '"down"'), "should be 'min' or 'max', not 'down'"),
        (VALID.replace('"min"', "“min”"), "line 3"),
        (VALID.replace(" {prompt_file}", ""), "would never see the prompt"),
        ("", "objective.command: missing"),
        (with_key("objective", "min_gain = '2,5%'"), "objective.min_gain: '2,5%' is not a gain"),
        (with_key("objective", "min_gain = -1"), "objective.min_gain: -1 is not a gain"),
        (with_key("objective", "max_samples = 1"), "objective.max_samples: should be greater than or equal to 2"),
        (with_key("iteration", "parallel = 0"), "iteration.parallel: should be greater than or equal to 1"),
        (with_key("holdout", "max_queries = 3"), "holdout.command: missing"),
    ],
)
def test_an_error_names_the_file_and_the_cause(text, words):
    with pytest.raises(ConfigError) as caught:
        parse_config(text, FOLDER)
    assert str(caught.value).startswith("/repo/.pawl/x/config.toml: ")
    assert words in str(caught.value)


def test_the_starter_config_is_valid():
    assert parse_config(scaffold.starter("x")[0], FOLDER, pytest.fail).iteration.max_iterations == 20


def test_a_file_as_windows_saves_it_gives_the_same_config(tmp_path):
    folder = Folder(tmp_path, "x")
    scaffold.create(folder, "\ufeff" + VALID.replace('"min"', '"Min"').replace("\n", "\r\n"), "")
    assert load_config(folder) == parse_config(VALID, folder)
    folder.config.write_text(VALID, encoding="utf-16")
    with pytest.raises(PawlError, match="Save it again as UTF-8"):
        load_config(folder)


@pytest.fixture
def _berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.usefixtures("_berlin")
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1h30m", "2030-03-30T12:30"),
        ("today 3pm", "2030-03-30T14:00"),
        ("14:30", "2030-03-30T13:30"),
        ("Tomorrow at 9 AM", "2030-03-31T07:00"),  # the clocks go forward that night
        ("9am", "2030-03-31T07:00"),
        ("12am", "2030-03-30T23:00"),
        ("tomorrow", "2030-03-30T23:00"),
        ("2030-05-21T09:00:00.123456789-07:00", "2030-05-21T16:00"),
    ],
)
def test_deadlines_are_on_the_local_clock(text, expected):
    assert parse_deadline(text, datetime(2030, 3, 30, 11, tzinfo=UTC)).isoformat().startswith(expected)


@pytest.mark.parametrize("text", ["9", "13pm", "25:00", "today", "", "01/02/2030"])
def test_an_ambiguous_deadline_is_refused(text):
    with pytest.raises(ValueError, match="not a deadline"):
        parse_deadline(text, datetime.now(UTC))


@pytest.mark.parametrize(
    ("command", "protected"),
    [
        ("python ./bench.py&&cat 'my data.txt'|wc", ["bench.py", "my data.txt"]),
        ("echo $(python bench.py)", ["bench.py"]),
        ("cat <<E\nit's\nE\npython bench.py", ["bench.py"]),
        ("python bench.pyc untracked.py", []),
    ],
)
def test_tracked_files_that_a_scorer_names_are_protected(command, protected):
    config = parse_config(VALID.replace('"bash score.sh"', f'"""{command}"""'), FOLDER)
    assert Boundaries(FOLDER, config, {"bench.py", "my data.txt"}).protected == protected
