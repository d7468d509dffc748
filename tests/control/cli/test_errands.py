"""`pawl retest`, `pawl build-on` and `pawl notes`."""

import json

import pytest

from tests.support.noisy import adding_parts, in_parts

pytestmark = pytest.mark.slow


def trail(lab):
    return [json.loads(path.read_text())["action"] for path in sorted((lab.home / "audit").iterdir())]


def test_a_run_that_has_finished_is_retested_at_once_and_built_on_later(lab):
    in_parts(lab, noise=0)
    agent = adding_parts(5, -1, -9)
    lab.experiment(agent, n=2, objective={"min_gain": 3})
    lab.run()
    lab.experiment(agent, n=2)
    lab.write({"value.txt": "uncommitted\n"})

    said = lab.pawl("retest", "x", "2").stdout
    assert "iter 3: merged" in said
    assert "Carry on: pawl run x --fresh" in said
    assert (lab.status(), lab.kept_paths()) == ("finished", ["parts/2"])
    assert "was kept" in lab.pawl("retest", "x", "2", code=1).stderr
    assert "has no finished attempt 7" in lab.pawl("build-on", "x", "7", code=1).stderr

    said = lab.pawl("build-on", "x", "1").stdout
    assert "The next attempt builds on attempt 1" in said
    assert "`pawl run x --fresh` starts it" in said
    assert lab.run("--fresh")[3]["parent_iter"] == 1
    assert trail(lab)[1:3] == ["experiment.retest_asked", "experiment.build_on_asked"]


def test_a_live_run_does_the_retest_before_its_next_attempt(lab):
    waits = "echo > $OUT/working; until test -e $OUT/go; do sleep .02; done"
    in_parts(lab, noise=0)
    lab.experiment(adding_parts(5, waits, 5), n=3)
    runner = lab.spawn("run", "x")
    lab.noted("working")
    assert "is running, and retests attempt 1" in lab.pawl("retest", "x", "1").stdout
    (lab.out / "go").touch()
    assert runner.wait(60) == 0
    assert [record.get("includes") for record in lab.records()] == [None, None, [1], None]


def test_notes_prints_them_and_their_file(lab):
    lab.experiment("echo 'Sorting is no use.' >> $PAWL_NOTES")
    assert "no notes yet" in lab.pawl("notes", "x").stdout
    lab.run()
    said = lab.pawl("notes", "x").stdout
    assert said.startswith("Sorting is no use.\n")
    assert str(lab.folder / "notes.md") in said


def test_the_reference_names_the_keys_of_the_search(lab):
    reference = lab.pawl("llms").stdout
    names = ("measure_time", "quick", "[[guards]]", "`search`", "PAWL_NOTES", "PAWL_SEED", "pawl build-on")
    assert [name for name in names if name not in reference] == []
