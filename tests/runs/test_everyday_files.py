"""Files as people save, type and paste them: the clean file's result, or a message that names the cause."""

import pytest

from runs import toml_schema
from runs.card.records.results import Finder, RefusedError, WorkerResult, take_result_md
from runs.card.settings.definition import parse_definition
from runs.card.settings.spec import CardSpec
from runs.errors import ConfigError, PawlError
from runs.experiment.records.guidance import Guidance
from runs.files import journal
from runs.globs import Globs

ENDLESS = '{ kind = "regex", pattern = "(a{99999999999})" }'
MISSION = 'title = "T"\n{}\n[[cards]]\nkey = "a"\ntitle = "A"\nscript = "true"\n{}\n'


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b'{"text": "a"}\r{"text": "b"}\r', "line 1 is corrupt .its lines end in CR alone"),
        (b'{"text": "a"}\n{"text": "b",}\n', "line 2 is corrupt"),
        (b'{"text": "a"}\r\n{"text": "b"},\r\n', "line 2 is corrupt"),
    ],
)
def test_a_journals_last_line_that_was_edited_is_not_taken_for_a_torn_one(tmp_path, content, complaint):
    path = tmp_path / "journal"
    path.write_bytes(content)
    with pytest.raises(PawlError, match=complaint):
        list(journal.read(path, Guidance))
    journal.append(path, Guidance(text="c"))
    assert path.read_bytes().startswith(content)


def test_a_last_line_that_a_power_cut_left_half_zeros_is_torn(tmp_path):
    (tmp_path / "journal").write_bytes(b'{"text": "a"}\n\0\0\0\0"b"}\n')
    assert [entry.text for entry, _ in journal.read(tmp_path / "journal", Guidance)] == ["a"]


def test_a_result_may_name_its_card_and_phase_in_any_case_but_not_another(tmp_path):
    path = tmp_path / "result.json"
    path.write_text('{"result": "Phase_Complete", "item_id": 7, "phase": " BUILD "}')
    assert Finder(WorkerResult, tmp_path, "7", "build", str).stated(path).result == "phase_complete"
    with pytest.raises(RefusedError, match="another phase"):
        Finder(WorkerResult, tmp_path, "7", "test", str).stated(path)


@pytest.mark.parametrize(
    ("top", "card", "complaint"),
    [
        ('limits.max_attempts = "3"', "", "limits.max_attempts: should be a number.* no quotes"),
        (f"limits.max_attempts = {'9' * 5000}", "", "not valid TOML"),
        (f"variables.a = {'[' * 5000}{']' * 5000}", "", "nests too deeply"),
        (f"variables.{'a.' * 500}b = 1", "", "nests too deeply"),
        ("", 'paths = ["{1..99999}"]', "paths: .* too many"),
        ("", 'objective = { command = "x", direction = "min", parse = ' + ENDLESS + "}", "not a valid regex"),
        (f"# {'x' * 2_000_000}", "", "over 2,000,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_definition_past_what_can_be_read_is_refused_with_the_cause(top, card, complaint):
    with pytest.raises(ConfigError, match=complaint):
        parse_definition(MISSION.format(top, card), "mission.toml").model_dump_json()


def test_a_list_may_name_hundreds_of_paths():
    matches = Globs(f"src/f{number}" for number in range(300)).match
    assert (matches("src/f299"), matches("src/f300")) == (True, False)


@pytest.mark.parametrize(("script", "cause"), [("a\0", "a NUL"), ("a\ud800", "half a")], ids=["nul", "surrogate"])
def test_a_command_that_no_database_can_hold_is_refused(script, cause):
    with pytest.raises(ConfigError, match=f"script: it holds {cause} character"):
        toml_schema.validate(CardSpec, {"key": "a", "title": "A", "script": script}, "The card")


def test_a_result_md_that_was_printed_in_colour_is_read(tmp_path):
    (tmp_path / "RESULT.md").write_text("verdict: \x1b[32mok\x1b[0m\r\n\x1b[1mreport\x1b[0m: Did it\r\n")
    result = take_result_md(tmp_path / "RESULT.md", str)
    assert (result.result, result.summary) == ("phase_complete", "Did it")
