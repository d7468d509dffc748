"""The held-out check has the last word, and tells the agent nothing else."""

import pytest

from runs.errors import ConfigError
from runs.experiment.records.folder import Folder
from runs.experiment.settings.preflight import Options, preflight
from tests.support.lab import need_sandbox
from tests.support.noisy import in_turn

HELD_OUT = """
    secret=$(cat "$PAWL_REPOSITORY/private/cases") || exit
    case $(cat value.txt) in 90) echo $((secret + 1));; 80) echo "wrong: $secret" >&2; exit 1;; *) echo $secret;; esac
"""


def test_a_winner_must_be_no_worse_on_data_that_the_sandbox_hides_from_all_else(lab):
    need_sandbox()
    lab.commit({"held.sh": HELD_OUT})
    lab.write({"private/cases": "7654321\n"})
    snoop = f"grep -rs '7654[3]2' {lab.repo} $PAWL_HOME --include=cases --include='*.std*' >&2; "
    lab.experiment(
        f"{snoop} {in_turn(90, 100, 80, 70, 60)}",
        n=5,
        agent={"sandbox": True},
        gate={"command": f"{snoop} true"},
        holdout={"command": "bash held.sh", "hidden_paths": ["private/"], "max_queries": 3},
        summarize={"command": "cat"},
    )
    records = lab.run()
    assert [(r["outcome"], r["evidence"]["holdout"]) for r in records] == [
        ("discarded", "failed"),
        ("discarded", None),
        ("discarded", "failed"),
        ("merged", "passed"),
    ]
    assert (lab.state()["holdout_queries"], lab.state()["stop_reason"]) == (3, "max_queries")
    assert "but failed the held-out check" in lab.artifact(2, "prompt.md")
    assert [path for path in lab.folder.rglob("*") if path.is_file() and "765432" in path.read_text()] == []
    assert next(lab.home.glob("holdout/*/iter-0001-candidate.stdout")).read_text() == "7654322\n"


def test_a_holdout_that_gives_no_score_stops_the_run_before_any_agent(lab):
    lab.experiment("touch $OUT/ran", holdout={"command": "cat missing"})
    said = lab.pawl("run", "x", code=1).stderr
    assert "holdout.command gives no score" in said
    assert "not hidden from the agent" in said
    assert not (lab.out / "ran").exists()


@pytest.mark.parametrize(
    ("path", "cause"),
    [("value.txt", "is in git"), ("once", "is in git"), ("typo", "doesn't exist"), ("..", "holds the repository")],
)
def test_a_path_that_cannot_be_hidden_is_refused(lab, monkeypatch, path, cause):
    monkeypatch.setenv("PAWL_HOME", str(lab.home))
    lab.commit({"once/cases": "1"})
    lab.git("rm", "-rq", "--cached", "once")
    lab.git("commit", "-qm", "untrack")
    lab.experiment(holdout={"command": "true", "hidden_paths": [path]})
    with pytest.raises(ConfigError, match=f"holdout.hidden_paths: .* {cause}"):
        preflight(Folder(lab.repo, "x"), Options())
