"""The commands, as a person types them."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from runs.attempt.events import Step
from tests.support.lab import LOWER, is_alive

pytestmark = pytest.mark.slow

WAIT = f"echo $$ > $OUT/agent-{{iter}}; until test -e $OUT/go; do sleep .02; done; {LOWER}"


def test_from_init_to_a_kept_change_in_any_folder_of_the_repository(lab):
    lab.commit({"agent.sh": "grep -q 'This text opens' \"$1\" && echo 42 > value.txt\n", "deep/er/file": ""})
    deep = lab.repo / "deep/er"
    lab.pawl("init", "x", cwd=deep)
    assert "exists already" in lab.pawl("init", "x", code=1).stderr
    config = lab.folder / "config.toml"  # never the agent program that init may have found on this machine
    config.write_text(re.sub(r"(?m)^preset = .*", 'command = "bash agent.sh {prompt_file}"', config.read_text()))
    checked = lab.pawl("check", "x", cwd=deep).stdout
    assert "The baseline scores 100" in checked
    assert "may not change score.sh" in checked
    assert lab.status() == "new"
    lab.pawl("run", "x", cwd=deep)
    assert lab.outcomes() == ["merged"] + ["noop"] * 5
    summary = lab.pawl("status", cwd=deep).stdout
    assert "finished: no change 5 times in a row" in summary
    assert "42 (iteration 1), 58.0% better" in summary
    assert lab.git("status", "--porcelain", "-uall").split() == [
        "??",
        ".pawl/x/config.toml",
        "??",
        ".pawl/x/program.md",
    ]


def test_a_run_passes_through_all_sixteen_steps_and_writes_the_contracts_keys(lab):
    lab.experiment("cp $OUT/../repo/.pawl/x/state.json $OUT; echo $((90 + {iter})) > value.txt", n=2)
    printed = lab.pawl("run", "x").stdout
    assert "iter 1: merged, score 91" in printed
    assert "\x1b" not in printed
    events = lab.lines("events.jsonl")
    assert {event["step"] for event in events if event["kind"] == "step"} == set(Step)
    in_order = [step for step in Step if step not in ("Idle", "Discard", "CheckDeadline", "Done")]
    assert [event["step"] for event in events if event["iter"] == 1 and event["kind"] == "step"] == in_order
    during = json.loads((lab.out / "state.json").read_text())
    assert (during["current_step"], during["iter_in_progress"]) == ("InvokeAgent", 2)
    assert {"current_step": "Done", "stop_reason": "max_iterations", "branch": "pawl/x"}.items() <= lab.state().items()
    first = lab.records()[0]
    assert (first["commit"], first["samples"], first["diff_lines"]) == (lab.git("rev-parse", "pawl/x"), [91] * 3, 7)
    assert first["usage"] == {"input_tokens": None, "output_tokens": None, "usd": None}
    assert json.loads(lab.pawl("list", "x", "--json").stdout) == lab.records()
    assert "\x1b[" in lab.pawl("list", "x", "--color", "always").stdout


def test_a_terminal_gets_a_live_display(lab):
    lab.experiment(f"echo '[bold]thinking'; sleep 1; {LOWER}")
    ours, theirs = pty.openpty()
    lab.env["TERM"] = "xterm"
    runner = lab.spawn("run", "x", stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert runner.wait() == 0
    for words in (b"Agent at work", b"[bold]thinking", b"\x1b[2K", b"iter 1: merged"):
        assert words in shown


def test_fresh_gives_a_new_budget_and_keeps_the_best_and_the_history(lab):
    lab.experiment(n=2)
    lab.run()
    deadline = lab.state()["deadline"]
    assert "--fresh" in lab.pawl("run", "x").stdout
    assert len(lab.records()) == 2
    assert [record["best_so_far"] for record in lab.run("--fresh")] == [99, 98, 97, 96]
    assert lab.state()["deadline"] > deadline


def test_only_a_first_run_refuses_uncommitted_changes(lab):
    lab.experiment()
    lab.write({"logs/a.log": "", "__pycache__/a.pyc": "", "value.txt": "1\n"})
    assert "uncommitted changes to value.txt. Commit" in lab.pawl("run", "x", code=1).stderr
    assert lab.status() == "new"
    lab.run("--allow-dirty")
    assert lab.state()["baseline_score"] == 100
    assert len(lab.run("--fresh")) == 2


@pytest.mark.parametrize(("command", "status"), [("pause", "paused"), ("stop", "stopped")])
def test_pause_and_stop_let_the_iteration_finish_and_resume_carries_on(lab, command, status):
    lab.experiment(WAIT, n=2)
    runner = lab.spawn("run", "x")
    lab.noted("agent-1")
    assert lab.status() == "running"
    lab.pawl("tell", "x", "Go on")
    lab.pawl(command, "x")
    (lab.out / "go").touch()
    assert runner.wait() == 0
    assert (lab.status(), lab.outcomes()) == (status, ["merged"])
    lab.pawl("resume", "x")
    assert (lab.status(), lab.outcomes()) == ("finished", ["merged", "merged"])
    assert "Go on" in lab.artifact(2, "prompt.md")
    assert lab.lines("guidance.jsonl")[0]["added_at_iter"] == 1


def test_resume_withdraws_a_pause_that_has_not_begun(lab):
    lab.experiment(WAIT, n=2)
    runner = lab.spawn("run", "x")
    lab.noted("agent-1")
    lab.pawl("pause", "x")
    lab.pawl("resume", "x")
    (lab.out / "go").touch()
    assert (runner.wait(), len(lab.records())) == (0, 2)


def test_stop_now_ends_the_agent(lab):
    lab.experiment(WAIT, n=5)
    runner = lab.spawn("run", "x")
    agent = int(lab.noted("agent-1"))
    lab.pawl("stop", "x", "--now")
    assert runner.wait() == 0
    assert not is_alive(agent)
    assert (lab.status(), lab.outcomes()) == ("stopped", ["killed"])


def test_kept_worktrees_hold_the_candidates_files_until_cleaned(lab):
    lab.experiment(iteration={"keep_worktrees": True})
    lab.run()
    assert lab.artifact(1, "wt/value.txt") == "99\n"
    lab.pawl("clean", "x")
    assert (lab.folder / "iter-0001/wt").exists()
    lab.pawl("clean", "x", "--remove-worktrees")
    assert not (lab.folder / "iter-0001/wt").exists()


def test_the_agent_gets_the_callers_environment_and_its_own(lab):
    lab.env["KEY"] = "k"
    env = {"A": "$KEY-${KEY}-$UNSET-$5"}
    lab.experiment('echo "$A $KEY $PATH ${iter}"; test "$HERE" -ef .', agent={"env": env, "workdir_var": "HERE"})
    assert lab.run()[0]["outcome"] == "noop"
    assert lab.artifact(1, "agent.stdout") == f"k-k--$5 k {lab.env['PATH']} \n"


@pytest.mark.parametrize(
    "tables", [{"boundaries": {"deny_path": []}}, {"objective": {"parse": {"kind": "regex", "pattern": "("}}}]
)
def test_a_bad_config_is_an_error_before_any_agent_runs(lab, tables):
    lab.experiment("touch $OUT/ran", **tables)
    for command in ("check", "run"):
        assert "config.toml: " in lab.pawl(command, "x", code=1).stderr
    assert not (lab.out / "ran").exists()


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["run", "y"], 1, "no such experiment. There is: x."),
        (["init", "../up"], 1, "can't name an experiment"),
        (["resume", "x"], 1, "has never run"),
        (["pause", "x"], 1, "not running"),
        (["tell", "x", " "], 1, "empty"),
        (["token", "add", "nobody"], 1, "no user 'nobody'"),
        (["serve", "/no/such/folder", "--port", "0"], 1, "no such folder"),
        (["run"], 2, "NAME"),
    ],
)
def test_errors_are_a_few_plain_lines(lab, args, code, words):
    lab.experiment()
    assert words in lab.pawl(*args, code=code).stderr


def test_outside_a_repository(lab):
    assert "not a git repository" in lab.pawl("status", code=1, cwd=lab.out).stderr
    assert "max_consecutive_noops" in lab.pawl("llms", cwd=lab.out).stdout


def test_the_runner_and_its_commands_start_without_django():
    code = "import sys, runs.__main__, control.cli.main; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
