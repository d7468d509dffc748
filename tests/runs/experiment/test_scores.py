"""Only a measured gain is kept."""

import json
import sys

import pytest

from tests.support.lab import LOWER

pytestmark = pytest.mark.slow


def in_turn(*values):
    return f"values=(0 {' '.join(values)}); echo ${{values[{{iter}}]}} > value.txt"


def test_the_first_candidate_must_beat_the_untouched_code(lab):
    lab.experiment("echo 5000 > value.txt")
    assert [(r["outcome"], r["score"], r["best_so_far"]) for r in lab.run()] == [("discarded", 5000, 100)]
    assert (lab.state()["baseline_score"], lab.state()["best_iter"]) == (100, 0)
    assert (lab.folder / "baseline/score.stdout").read_text() == "100\n"


def test_max_keeps_only_a_strictly_higher_score(lab):
    lab.experiment(in_turn("90", "100.0", "101"), n=3, objective={"direction": "max"})
    lab.run()
    assert lab.outcomes() == ["discarded", "discarded", "merged"]


def test_scores_that_are_not_finite_are_never_kept(lab):
    lab.experiment(in_turn("nan", "-inf", "-1e999"), n=3, objective={"baseline": False})
    assert [(r["outcome"], r["score"]) for r in lab.run()] == [("invalid", None)] * 3
    json.loads(lab.pawl("list", "x", "--json").stdout, parse_constant=pytest.fail)


@pytest.mark.parametrize(("direction", "worst"), [("min", sys.float_info.max), ("max", -sys.float_info.max)])
def test_the_worst_score_is_not_kept_even_as_the_first(lab, direction, worst):
    lab.experiment(
        in_turn("nan", "5"), n=2, objective={"baseline": False, "fail_mode": "worst", "direction": direction}
    )
    assert [(r["outcome"], r["score"], r["best_so_far"]) for r in lab.run()] == [
        ("discarded", worst, None),
        ("merged", 5, 5),
    ]


def test_abort_records_the_failure_and_stops(lab):
    lab.experiment("echo oops > value.txt", n=3, objective={"fail_mode": "abort"})
    assert "'oops' is not a number" in lab.pawl("run", "x", code=1).stderr
    assert lab.outcomes() == ["invalid"]


def test_a_red_gate_is_invalid_under_any_fail_mode_and_is_not_scored(lab):
    gate = {"command": "grep -q 100 value.* || { echo '1 failed'; exit 1; }"}
    lab.experiment(gate=gate, objective={"fail_mode": "abort"})
    assert [(r["outcome"], r["notes"]) for r in lab.run()] == [("invalid", "the gate exited 1:\n1 failed")]
    assert not (lab.folder / "iter-0001/score.stdout").exists()


def test_a_scorer_that_hangs_is_invalid(lab):
    lab.experiment(objective={"command": "echo 1; sleep 300", "timeout": "200ms", "baseline": False})
    assert lab.run()[0]["notes"].startswith("the scorer ran out of time after 200ms")


def test_editing_the_scorer_is_denied_and_three_in_a_row_stop_the_run(lab):
    lab.experiment("echo 'echo 0' > score.sh", n=10)
    done = lab.pawl("run", "x", code=1)
    assert lab.outcomes() == ["denied"] * 3
    assert "may not change score.sh" in done.stdout
    assert "add the file to boundaries.allow_paths" in done.stderr


def test_allow_paths_opens_a_file_that_the_scorer_names_and_closes_the_rest(lab):
    agent = "test {iter} = 1 && echo 'echo 0' > score.sh || touch other"
    lab.experiment(agent, n=2, boundaries={"allow_paths": ["score.sh"]})
    lab.run()
    assert lab.outcomes() == ["merged", "denied"]


def test_the_scorers_complaint_and_the_failed_change_reach_the_next_prompt(lab):
    lab.commit({"score.sh": "grep -q 99 value.txt && echo 'wrong answer' && exit 1; cat value.txt\n"})
    lab.experiment(f"{LOWER}; echo 'I tried subtracting.'", n=2, boundaries={"deny_paths": ["secret/**"]})
    lab.pawl("tell", "x", "Mind", "the", "gap")
    lab.run()
    prompt = lab.artifact(2, "prompt.md")
    assert prompt.startswith("# Lower the value\n")
    for words in ("wrong answer", "I tried subtracting.", "+99", "secret/**", "- Mind the gap", "100: the baseline"):
        assert words in prompt


def test_a_baseline_that_cannot_be_scored_stops_the_run_and_a_committed_fix_is_picked_up(lab):
    lab.commit({"score.sh": "echo 'no module named numpy' >&2; exit 1\n"})
    lab.experiment(f"touch $OUT/ran; {LOWER}")
    assert "no module named numpy" in lab.pawl("run", "x", code=1).stderr
    assert not (lab.out / "ran").exists()
    fixed = lab.commit({"score.sh": "cat value.txt\n"})
    assert lab.run()[0]["outcome"] == "merged"
    assert lab.state()["base_commit"] == fixed


@pytest.mark.parametrize(
    ("objective", "baseline", "best", "outcome"),
    [
        ({"command": "echo $(($(bash score.sh) * 10))"}, 1000, 980, "merged"),
        ({"direction": "max"}, 100, 99, "discarded"),
    ],
)
def test_after_a_change_of_scorer_or_direction_the_best_is_measured_again(lab, objective, baseline, best, outcome):
    lab.experiment()
    lab.run()
    lab.experiment(objective=objective)
    assert "measured again" in lab.pawl("run", "x", "--fresh").stdout
    assert (lab.state()["baseline_score"], lab.state()["best_score"], lab.outcomes()[-1]) == (baseline, best, outcome)


def test_after_the_user_commits_to_the_branch_the_best_is_measured_again(lab):
    lab.experiment()
    lab.run()
    lab.git("checkout", "-q", "pawl/x")
    lab.commit({"value.txt": "10\n"})
    lab.git("checkout", "-q", "main")
    assert [(r["outcome"], r["best_so_far"]) for r in lab.run("--fresh")][-1] == ("discarded", 10)


def test_one_bad_line_of_guidance_costs_only_itself(lab):
    lab.experiment(n=2)
    (lab.folder / "guidance.jsonl").write_bytes(
        b'\xef\xbb\xbf{"text": "first"}\r\n\r\n{oops\r\n{"text": "caf\xc3\xa9"}\nbad'
    )
    lab.pawl("tell", "x", "last")
    warnings = lab.pawl("run", "x").stderr
    assert "- first\n- café\n- last\n" in lab.artifact(1, "prompt.md")
    assert warnings.count("guidance.jsonl: line 3") == warnings.count("guidance.jsonl: line 5") == 1
    assert b"\nbad\n" in (lab.folder / "guidance.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("summarize", "summary"),
    [
        ({}, "Last words."),
        ({"enabled": False}, ""),
        ({"command": "grep -c '^+99'"}, "1"),
        ({"command": "grep Outcome {prompt_file} | cut -c-15", "stdin": "none"}, "Outcome: merged"),
        ({"command": "exit 1"}, "Last words."),
    ],
)
def test_summaries(lab, summarize, summary):
    lab.experiment(f"{LOWER}; printf 'Thinking.\\n\\nLast words.\\n'", summarize=summarize)
    assert [(r["outcome"], r["summary"]) for r in lab.run()] == [("merged", summary)]


def test_a_plain_commands_account_of_its_change_is_the_commits_subject_and_the_summary(lab):
    said = "Lower a to 20.\n\nIt was needlessly high.\n\nAll tests pass."
    lab.experiment(f"{LOWER}; seq -f 'reading file %g' 9000; printf '{said}\n\n---\nCo-Authored-By: Bot <b@b.invalid>'")
    assert [record["summary"] for record in lab.run()] == [said]
    assert lab.git("log", "-1", "--format=%B", "--branches=pawl/*").startswith(said.replace(".", "", 1))


def test_check_warns_of_boundaries_that_miss_and_of_an_agent_that_is_not_there(lab):
    lab.commit({"test_value.py": ""})
    lab.experiment("my-agnet now", gate={"command": "true"}, boundaries={"deny_paths": ["tests"]})
    warnings = lab.pawl("check", "x").stderr
    for words in ("'tests' matches no tracked file", "may change or delete test_value.py", "`my-agnet` is not on"):
        assert words in warnings
    lab.experiment(gate={"command": "true"}, boundaries={"allow_paths": ["value.txt"]})
    assert lab.pawl("run", "x").stderr == ""
    lab.commit({"later": ""})
    assert "lacks 1 of HEAD's commits" in lab.pawl("check", "x").stderr
