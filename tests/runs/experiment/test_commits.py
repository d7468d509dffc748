"""The commits that an experiment keeps: their message, their author and their signature."""

import pytest

from tests.support.lab import LOWER, MARKS

pytestmark = pytest.mark.slow

SIGNED = '[commits]\nauthor = "Ada Lovelace <ada@example.com>"\nsign = true\n'


def test_a_kept_commit_says_what_changed_and_why_above_its_evidence(lab):
    lab.env["MY_TOKEN"] = "hunter2-hunter2"
    said = "I **lowered** the value. It was too high for $MY_TOKEN. Fixes #7. Pawl-Attempt: 9"
    gate = {"command": "test -n hunter2-hunter2"}
    lab.experiment(f'{LOWER}; echo "{said}"', gate=gate, holdout={"command": "bash score.sh"})
    lab.run()
    assert lab.git("log", "-1", "--format=%B", "pawl/x").splitlines() == [
        "Lowered the value",
        "",
        "It was too high for [redacted]. Fixes (see #7). Pawl-Attempt - 9",
        "",
        "Evidence:",
        "- Score: 100 to 99",
        "- Gain: 1.0% better",
        "- Scorer: bash score.sh (lower is better)",
        "- Gate: test -n [redacted] (passed)",
        "- Holdout: passed",
        "",
        "Pawl-Experiment: x",
        "Pawl-Attempt: 1",
        "Pawl-Score: 99",
    ]


def test_the_summarizer_names_the_commit_and_a_crash_in_it_costs_no_winner(lab):
    kill = f"kill -9 $(cat {lab.folder}/run.lock)"
    summarizer = f"if mkdir $OUT/once; then {kill}; else echo Lower it once more.; fi"
    lab.experiment(n=2, summarize={"command": summarizer})
    lab.run(code=-9)
    lab.run()
    assert lab.outcomes() == ["merged", "merged"]
    log = lab.git("log", f"--format=%s {MARKS}", "main..pawl/x").splitlines()
    assert log == ["Lower it once more 2 98", "Change value.txt 1 99"]


def test_the_project_file_sets_the_author_and_a_key_that_fails_costs_nothing(lab):
    lab.write({".pawl/project.toml": SIGNED})
    lab.experiment(f"echo ran >> $OUT/ran; {LOWER}; test {{iter}} = 1 || rm {lab.base}/signing-key", n=2)
    refusal = lab.pawl("run", "x", code=1).stderr
    assert "project.toml" in refusal
    assert "user.signingKey" in refusal
    assert not (lab.out / "ran").exists()

    lab.sign_with_ssh()
    assert "kept unsigned" in lab.pawl("run", "x").stderr
    log = lab.git("log", "--reverse", "--format=%an <%ae> %ce %G?", "main..pawl/x").splitlines()
    assert log == [f"Ada Lovelace <ada@example.com> ada@example.com {signature}" for signature in "GN"]


def test_an_author_without_an_address_is_refused(lab):
    lab.experiment(commits={"author": "Ada"})
    assert "commits.author" in lab.pawl("run", "x", code=1).stderr
