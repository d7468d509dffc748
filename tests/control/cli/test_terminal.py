"""The whole job by commands alone: with no server, and from another machine against a team's."""

import json
import os
import pty
import subprocess
from contextlib import closing

import pytest
import tomli_w

from tests.support.lab import PAWL, Lab, wait_for
from tests.support.missions import DONE, WRITE, card, definition, first, says

pytestmark = pytest.mark.slow

BLOCKED = says(result="blocked", summary="Which \x1b[31mport?")


def project_file(worker, **keys):
    roles = {"worker": {"command": worker, "stdin": "prompt"}, **keys.pop("roles", {})}
    return {".pawl/project.toml": tomli_w.dumps({"canary": False, "gate": "true", **keys, "roles": roles})}


def as_json(lab, *args, code=0):
    return json.loads(lab.pawl(*args, "--json", code=code).stdout)


def only_item(lab, kind):
    [item] = as_json(lab, "inbox")
    assert item["kind"] == kind
    return item["id"]


@pytest.fixture
def laptop(lab, tmp_path):
    """Gives somebody a clone and a PAWL_HOME of their own, with a token for the server."""
    made = []

    def make(server, name, role):
        (tmp_path / name).mkdir()
        own = Lab(tmp_path / name)
        made.append(own)
        own.git("clone", "-q", "--no-local", "--single-branch", str(lab.repo), "../clone")
        own.repo = own.base / "clone"
        lab.pawl("user", "add", name, "--role", role)
        own.env |= {"PAWL_URL": f"{server.url}/", "PAWL_TOKEN": lab.pawl("token", "add", name).stdout}
        return own

    yield make
    for own in made:
        with closing(own):
            assert not (own.home / "pawl.sqlite3").exists()


def test_from_a_goal_to_a_pull_request_on_a_teams_server_and_a_viewer_changes_nothing(lab, forge, serve, laptop):
    follows_up = says(result="phase_complete", follow_ups=["Add docs"])
    asks_first = first(BLOCKED, f"{WRITE}; {follows_up}")
    worker = f"cat >> $OUT/prompts; if test $PAWL_CARD = a; then {asks_first}; else {WRITE}; fi"
    planner = {"command": says(cards=[card("a")], summary="One card will do."), "stdin": "prompt"}
    lab.commit(project_file(worker, roles={"planner": planner}))
    lab.git("push", "-q", "origin", "main")
    server = serve()
    ann, vic = laptop(server, "ann", "operator"), laptop(server, "vic", "viewer")

    assert "Ready to start." in ann.pawl("mission", "check").stdout
    assert as_json(ann, "do", "--plan", "Serve the files", code=3)["status"] == "waiting"
    plan = only_item(vic, "plan")
    assert "a: Card a\n    Do a." in ann.pawl("inbox", plan).stdout
    audited = server.get("audit")["count"]
    for args in (
        ("do", "more"),
        ("approve", plan),
        ("reject", plan, "no"),
        ("answer", plan, "approve"),
        *(("mission", verb, "1") for verb in ("cancel", "deliver")),
    ):
        assert "operator" in vic.pawl(*args, code=1).stderr
    assert server.get("audit")["count"] == audited

    ann.pawl("approve", plan)
    assert "no plan that waits" in ann.pawl("approve", plan, code=1).stderr
    assert "\x1b" not in ann.pawl("mission", "wait", "1", code=3).stdout
    question = only_item(ann, "question")
    assert "retry, cancel" in ann.pawl("answer", question, "maybe", code=1).stderr
    ann.pawl("answer", question, "retry", "Use 8080")
    ann.pawl("mission", "wait", "mission-1", code=3)
    ann.pawl("approve", only_item(ann, "follow_up"))
    ann.pawl("mission", "wait", "1")
    assert "Use 8080" in (lab.out / "prompts").read_text()

    assert as_json(ann, "checkout", "add-docs")["branch"] == ann.git("branch", "--show-current")
    assert (ann.repo / "a.txt").exists()
    assert "operator" in vic.pawl("checkout", "add-docs", code=1).stderr
    assert as_json(ann, "mission", "deliver", "1")["pull_request"] == forge.pulls[0].url
    shown = as_json(vic, "mission", "show", "1")
    assert [(each["state"], each["decided_by"]) for each in shown["cards"]] == [("done", "ann")] * 2
    assert vic.pawl("morning").stdout.startswith("2 changes landed")

    assert "operator" in vic.pawl("remove", "mission-1", code=1).stderr
    assert "pawl/mission-1" in ann.pawl("remove", "mission-1").stdout
    assert as_json(ann, "mission", "list") == []

    ann.env["PAWL_TOKEN"] = "wrong"
    assert "doesn't accept PAWL_TOKEN" in ann.pawl("inbox", code=1).stderr
    server.kill()
    assert "Check PAWL_URL" in vic.pawl("inbox", code=1).stderr


def test_with_no_server_do_is_the_whole_mission_and_its_exit_code_is_true(lab):
    assert "pawl init" in lab.pawl("do", "anything", code=1).stderr
    worker = f"case $PAWL_CARD in break*) touch broken;; *) {WRITE};; esac; {DONE}"
    lab.commit(project_file(worker, gate="! test -e broken", limits={"max_attempts": 1}))
    done = as_json(lab, "do", 'Fix the "flaky" test\n\nIt fails on $HOME.')
    assert (done["status"], done["title"]) == ("completed", 'Fix the "flaky" test')
    assert lab.git("show", f"{done['branch']}:fix-the-flaky-test.txt") == "1"

    assert "question-1" in lab.pawl("do", "break", "it", code=3).stdout
    assert "pawl answer question-1" in lab.pawl("inbox", "question-1").stdout
    assert "Answered “fail”" in lab.pawl("answer", "question-1", "fail").stdout
    lab.pawl("mission", "wait", "2", code=1)
    assert as_json(lab, "morning")["stopped"]["count"] == 1
    lab.pawl("dismiss", "mission-2")
    assert as_json(lab, "morning")["stopped"]["count"] == 0

    lab.pawl("checkout", "2/break-it", "--worktree", "../look")
    assert (lab.base / "look/broken").exists()
    assert "look is on the branch" in lab.pawl("checkout", "2/break-it", "--worktree", "../look").stdout
    assert f"{lab.base}/look has break-it already" in lab.pawl("checkout", "2/break-it", code=1).stderr
    assert lab.git("branch", "--show-current") == "main"
    assert "No server is up" in lab.pawl("do", "--detach", "later").stderr
    assert "has no change to check out" in lab.pawl("checkout", "later", code=1).stderr
    assert "there is no mission 9" in lab.pawl("mission", "show", "9", code=1).stderr
    lab.pawl("mission", "show", "nine", code=2)


def test_a_change_is_approved_by_the_id_that_showed_its_diff_and_ids_complete(lab):
    (lab.base / "mission.toml").write_text(definition(approval={"landing": True}))
    lab.pawl("mission", "run", "../mission.toml")
    shown = only_item(lab, "change")
    assert "+1" in lab.pawl("inbox", shown).stdout
    assert "The reason is empty" in lab.pawl("reject", shown, " ", code=1).stderr
    lab.pawl("reject", shown, "Make it 2")
    lab.pawl("mission", "wait", "1", code=3)
    assert "answered already" in lab.pawl("approve", shown, code=1).stderr

    asks = {"_PAWL_COMPLETE": "complete_bash", "COMP_WORDS": "pawl approve qu", "COMP_CWORD": "2"}
    offered = subprocess.run([PAWL], env=lab.env | asks, capture_output=True, text=True, check=True).stdout.strip()
    lab.pawl("approve", offered)
    lab.pawl("mission", "wait", "1")
    assert lab.git("show", "pawl/mission-1:a.txt") == "2"


def test_a_change_that_waits_for_approval_is_shown_with_its_gain(lab):
    faster = card("a", objective={"command": "bash score.sh", "direction": "min"})
    mission = definition(f"echo 80 > value.txt; {DONE}", cards=[faster], approval={"landing": True})
    (lab.base / "mission.toml").write_text(mission)
    lab.pawl("mission", "run", "../mission.toml")
    shown = lab.pawl("inbox", only_item(lab, "change")).stdout
    assert "It scores 80 against the start's 100" in shown


def test_a_person_at_a_terminal_is_asked_before_a_removal(lab):
    lab.experiment()
    for typed, code in ((b"n\n", 1), (b"y\n", 0)):
        assert lab.folder.exists()
        keyboard, terminal = pty.openpty()
        command = lab.spawn("remove", "x", stdin=terminal, stderr=subprocess.PIPE)
        os.write(keyboard, typed)
        wait_for(lambda command=command: command.poll() is not None)
        assert b"What stays:" in command.communicate()[1]
        assert command.returncode == code
        os.close(keyboard)
        os.close(terminal)
    assert not lab.folder.exists()


def test_a_delivery_that_only_pushes_fails_and_the_mission_says_how_far_it_got(lab):
    lab.git("init", "-q", "--bare", "../origin.git")
    lab.git("remote", "add", "origin", str(lab.base / "origin.git"))
    lab.commit(project_file(f"{WRITE}; {DONE}"))
    lab.git("push", "-q", "origin", "main")
    lab.pawl("do", "Write a file")

    assert lab.pawl("mission", "deliver", "1", "--json", code=1).stdout == ""
    assert as_json(lab, "mission", "show", "1")["delivery_state"] == "pushed"


def test_a_repository_is_named_by_a_relative_path_too(lab):
    lab.commit(project_file(f"{WRITE}; {DONE}"))
    lab.pawl("do", "Write a file")
    whole = lab.pawl("remove", "--repository", str(lab.repo), "--dry-run").stdout
    assert lab.pawl("remove", "--repository", ".", "--dry-run").stdout == whole


@pytest.mark.parametrize("home", ["file", "file/below"])
def test_a_home_that_cannot_be_made_is_named(lab, home):
    (lab.base / "file").touch()
    lab.env["PAWL_HOME"] = str(lab.base / home)
    assert "Set PAWL_HOME" in lab.pawl("doctor", code=1).stderr
