"""The notes and the digest reach every prompt."""

import pytest

from runs.errors import ConfigError
from runs.experiment.records.folder import Folder
from runs.experiment.records.notes import read_notes, save_notes
from runs.experiment.records.state import Record
from runs.experiment.running.digest import MAX_DIGEST_CHARS, Digest
from tests.support.lab import need_sandbox

NOW = "2026-01-01T00:00:00Z"


def record(number, **fields):
    fields = {"outcome": "discarded", "summary": f"idea {number}", "notes": "no gain", "diff_lines": 3} | fields
    return Record(iter=number, started_at=NOW, ended_at=NOW, **fields)


def digest_of(records):
    digest = Digest()
    for each in records:
        digest.take(each)
    return digest


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path, "x")
    folder.path.mkdir(parents=True)
    return folder


def test_the_digest_says_what_was_tried_and_what_became_of_it():
    records = [record(1), record(2, diff_lines=0), record(3), record(4, includes=[3], outcome="merged"), record(5)]
    assert digest_of(records).text(without=[5]) == "- 1: idea 1 [discarded: no gain]\n- 3: idea 3 [kept]"


@pytest.mark.parametrize("words", ["many words\n" * 500, "x" * 5000], ids=["words", "one word"])
def test_the_digest_is_bounded_and_says_what_it_leaves_out(words):
    first, *lines = digest_of(record(n, summary=words, notes=words) for n in range(1, 1001)).text().splitlines()
    assert first == f"{1000 - len(lines)} earlier ones are left out."
    assert lines[-1].startswith(f"- 1000: {words[:9]}")
    assert sum(map(len, lines)) < MAX_DIGEST_CHARS


@pytest.mark.parametrize(
    ("theirs", "mine", "merged"),
    [
        ("a\nb\nc\ntheirs", "a\nb\nc\nmine", "a\nb\nc\ntheirs\nmine\n"),
        ("b\nc\n", "a\r\nb\r\nc\r\nmine\r\n", "b\nc\nmine\n"),
        ("a\nb\nc\n", "", ""),
    ],
)
def test_two_edits_of_the_notes_are_both_kept(folder, theirs, mine, merged):
    save_notes(folder, theirs)
    save_notes(folder, mine, edited_from="a\nb\nc\n")
    assert read_notes(folder) == merged


def test_notes_that_are_too_long_are_refused_and_the_old_ones_stay(folder):
    save_notes(folder, "old")
    with pytest.raises(ConfigError, match="Shorten"):
        save_notes(folder, "x" * 200_001)
    assert read_notes(folder) == "old\n"


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", [False, True])
def test_the_notes_of_lanes_that_lose_reach_later_prompts_without_secrets(lab, sandbox):
    if sandbox:
        need_sandbox()
    agent = {"sandbox": sandbox, "env": {"API_KEY": "sk-0123456789abcdef"}}
    command = 'echo "lesson {iter} $API_KEY" >> $PAWL_NOTES; echo 200 > value.txt'
    lab.experiment(command, n=3, agent=agent, iteration={"parallel": 2})
    (lab.folder / "notes.md").write_bytes(b"\xef\xbb\xbffrom a person\r\n")
    lab.run()
    notes = (lab.folder / "notes.md").read_text()
    assert sorted(line[:8] for line in notes.splitlines()) == ["from a p", "lesson 1", "lesson 2", "lesson 3"]
    assert all(words in lab.artifact(3, "prompt.md") for words in ("from a person", "lesson 1", "lesson 2"))
    assert "sk-0123" not in notes
    assert lab.git("status", "--porcelain", "--untracked-files=all").count("notes.md") == 0


@pytest.mark.slow
def test_a_link_a_pipe_or_a_flood_in_place_of_the_notes_costs_nothing(lab):
    (lab.out / "private").write_text("private\n")
    tricks = ("ln -s $OUT/private", "mkfifo", "mkdir", "seq 100000 >")
    cases = " ".join(f"{number}) {trick} $PAWL_NOTES;;" for number, trick in enumerate(tricks, 1))
    lab.experiment(f"rm $PAWL_NOTES; case {{iter}} in {cases} esac", n=4)
    (lab.folder / "notes.md").write_text("old\n")
    assert "notes are not kept" in lab.pawl("run", "x").stderr
    assert ((lab.folder / "notes.md").read_text(), lab.outcomes()) == ("old\n", ["noop"] * 4)


@pytest.mark.slow
def test_the_first_attempt_is_still_in_the_prompt_after_many_and_after_a_restart(lab):
    lab.experiment("echo 10{iter} > value.txt; echo idea-{iter}.", n=12)
    lab.run()
    lab.experiment("true", n=13)
    lab.run()
    assert "- 1: idea-1. [discarded: 101 is no better than the best, 100]" in lab.artifact(13, "prompt.md")


@pytest.mark.slow
def test_the_prompt_names_a_change_that_a_person_has_dropped(lab):
    lab.experiment(n=2)
    lab.run()
    lab.git("branch", "--force", "pawl/x", "pawl/x~1")
    lab.experiment("true", n=3)
    lab.run()
    prompt = lab.artifact(3, "prompt.md")
    assert "99, for the branch as it is now" in prompt
    assert "don't make them again: 2." in prompt
    assert "Iteration 2: kept, and then taken off the branch" in prompt
