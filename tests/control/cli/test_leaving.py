"""No command exits with its agents still running, and a server says which runners it leaves."""

import os
import re
import signal
import subprocess

import psutil
import pytest

from tests.support.lab import is_alive, wait_for
from tests.support.missions import DONE, WRITE, card, definition, first, until

pytestmark = pytest.mark.slow
HANGS = "echo paid > paid.txt; echo $$ > $OUT/agent; sleep 300"
HANGS_ONCE = f"{first(HANGS, WRITE)}; {DONE}"


def start_mission(lab, *args, name="mission", options=None, **keys):
    (lab.base / f"{name}.toml").write_text(definition(*args, **keys))
    return lab.spawn("mission", "run", f"../{name}.toml", **(options or {}))


def left_running(lab):
    """The command lines of all that the lab has started."""
    processes = psutil.process_iter(["environ", "cmdline"])
    return [each.info["cmdline"] for each in processes if (each.info["environ"] or {}).get("OUT") == str(lab.out)]


def assert_resumes_with_its_work(lab):
    assert "Mission 1 is completed" in lab.pawl("mission", "resume", "1").stdout
    assert lab.git("show", "pawl/mission-1:paid.txt") == "paid"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_agent_though_another_card_has_asked_a_question(lab, number):
    blocked = """echo '{"result": "blocked", "summary": "Which?"}' > $PAWL_RESULT_FILE"""
    worker = f"if test $PAWL_CARD = a; then {HANGS}; else {blocked}; fi"
    command = start_mission(lab, worker, cards="ab", limits={"max_parallel": 2})
    lab.noted("agent")
    wait_for((lab.home / "missions/1/attempts/0002/result.json").exists)
    command.send_signal(number)
    assert command.wait(60) == 128 + number
    assert left_running(lab) == []
    assert "+paid" in (lab.home / "missions/1/attempts/0001/changes.diff").read_text()


def test_a_closed_stdout_stops_the_agent(lab):
    worker = f"if test $PAWL_CARD = a; then {first(HANGS, WRITE)}; else {until('go')}; {WRITE}; fi; {DONE}"
    command = start_mission(lab, worker, cards="ab", limits={"max_parallel": 2}, options={"stdout": subprocess.PIPE})
    lab.noted("agent")
    command.stdout.close()
    (lab.out / "go").touch()
    command.wait(60)
    assert left_running(lab) == []
    assert_resumes_with_its_work(lab)


def test_an_older_missions_cards_are_left_alone_even_if_they_have_every_seat(lab, serve):
    server = serve()
    (built_in,) = wait_for(lambda: server.get("workers")["items"])
    server.http.patch(f"/api/v1/workers/{built_in['id']}", json={"width": 2}).raise_for_status()
    worker = f"echo $PAWL_CARD >> $OUT/older; {until('go')}; {WRITE}; {DONE}"
    older = definition(worker, cards="abc", limits={"max_parallel": 3})
    server.post("missions", {"project_id": 1, "definition": older}, code=201)
    wait_for(lambda: len(lab.noted("older").split()) == 2)
    server.kill()
    (lab.out / "go").touch()
    wait_for(lambda: not left_running(lab))
    assert start_mission(lab).wait(120) == 0
    assert left_running(lab) == []
    assert len(lab.noted("older").split()) == 2
    assert lab.git("show", "pawl/mission-2:a.txt") == "1"


def test_two_commands_work_side_by_side_and_a_server_takes_over_from_one(lab, serve):
    slow = start_mission(lab, f"echo $$ >> $OUT/agent; {until('go')}; {WRITE}; {DONE}")
    agent = int(lab.noted("agent"))
    assert start_mission(lab, name="quick").wait(120) == 0
    server = serve()
    slow.terminate()
    slow.wait(60)
    assert is_alive(agent)
    (lab.out / "go").touch()
    wait_for(lambda: server.get("missions/1")["status"] == "completed")
    assert lab.noted("agent") == str(agent)


def test_a_full_disk_leaves_no_agent_and_loses_no_work(lab, disks):
    disks.mount(lab.home)
    command = start_mission(lab, HANGS_ONCE, options={"stderr": subprocess.PIPE, "text": True})
    lab.noted("agent")
    disks.fill(lab.home)
    command.terminate()
    assert "Traceback" not in command.communicate(timeout=150)[1]
    assert left_running(lab) == []
    disks.free(lab.home)
    assert_resumes_with_its_work(lab)


def test_a_command_waits_out_a_full_disk(lab, disks):
    disks.mount(lab.home)
    worker = f"{WRITE}; {DONE}; echo x >> $OUT/agent; {until('go')}"
    command = start_mission(lab, worker, options={"stdout": subprocess.PIPE, "text": True})
    lab.noted("agent")
    disks.fill(lab.home)
    (lab.out / "go").touch()
    next(line for line in command.stdout if "disk" in line and "full" in line)
    disks.free(lab.home)

    assert "Mission 1 is completed" in command.communicate(timeout=150)[0]
    assert lab.noted("agent") == "x"


def test_a_command_that_a_full_disk_ends_says_so_and_leaves_no_agent(lab, disks):
    lab.env["PAWL_OUTAGE_LIMIT"] = "0.1s"
    disks.mount(lab.home)
    worker = f"if test $PAWL_CARD = a; then {first(HANGS, WRITE)}; else {until('go')}; {WRITE}; fi; {DONE}"
    options = {"stderr": subprocess.PIPE, "text": True}
    command = start_mission(lab, worker, cards="ab", limits={"max_parallel": 2}, options=options)
    lab.noted("agent")
    disks.fill(lab.home)
    (lab.out / "go").touch()
    said = command.communicate(timeout=150)[1]
    assert command.returncode == 1
    assert "pawl mission resume 1" in said
    assert "Traceback" not in said
    assert left_running(lab) == []
    disks.free(lab.home)
    assert_resumes_with_its_work(lab)


def test_a_server_says_what_it_leaves_and_how_to_stop_it(lab, serve):
    server = serve()
    server.post("missions", {"project_id": 1, "definition": definition(HANGS)}, code=201)
    agent = int(lab.noted("agent"))
    server.process.terminate()
    server.process.wait(60)
    said = server.log.read_text()
    assert is_alive(agent)
    assert "missions/1/attempts/0001" in said
    (pid,) = map(int, re.search(r"saved: kill (.*)", said)[1].split())
    assert pid in [parent.pid for parent in psutil.Process(agent).parents()[:2]]
    os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not left_running(lab))
    assert "+paid" in (lab.home / "missions/1/attempts/0001/changes.diff").read_text()


def test_an_agent_that_a_server_leaves_ends_at_its_own_limit(lab, serve):
    server = serve()
    worker = {"command": HANGS, "idle_timeout": "4s"}
    server.post("missions", {"project_id": 1, "definition": definition(worker, cards=[card("a")])}, code=201)
    lab.noted("agent")
    server.kill()
    wait_for(lambda: not left_running(lab))
    assert "printed nothing" in (lab.home / "missions/1/attempts/0001/result.json").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_the_demo_stops_its_runs(lab, serve, number):
    server = serve("demo")
    wait_for(lambda: list(lab.home.glob("missions/1/attempts/*/context.json")))
    server.process.send_signal(number)
    server.process.wait(150)
    assert left_running(lab) == []
