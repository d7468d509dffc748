"""A real server, with real runners."""

import os
import signal
from datetime import datetime, timedelta, timezone

import pytest
from websockets.sync.client import connect

from tests.support.lab import LOWER, is_alive, wait_for

pytestmark = pytest.mark.slow

GATED = f"echo $$ > $OUT/agent-{{iter}}; echo 'at work'; until test -e $OUT/go-{{iter}}; do sleep .02; done; {LOWER}"


def test_start_steer_pause_resume_and_stop(lab, serve):
    lab.experiment(GATED, n=5)
    server = serve()
    assert server.post("experiments/1/start")["status"] == "running"
    server.post("experiments/1/start", code=409)
    lab.noted("agent-1")
    server.until(current_step="InvokeAgent", baseline_score=100)
    server.post("experiments/1/guidance", {"text": "Try harder"})
    server.post("experiments/1/pause")
    (lab.out / "go-1").touch()
    server.until(status="paused", iterations_completed=1, best_score=99)
    server.post("experiments/1/pause", code=409)
    server.post("experiments/1/resume")
    agent = int(lab.noted("agent-2"))
    server.post("experiments/1/stop")
    server.until(status="stopped")
    assert not is_alive(agent)
    assert "Try harder" in lab.artifact(2, "prompt.md")
    assert lab.lines("guidance.jsonl")[0]["author"] == "owner"
    attempts = server.get("attempts?experiment=1")["items"]
    assert [(a["number"], a["kind"], a["outcome"], a["score"]) for a in attempts] == [
        (1, "iteration", "merged", 99),
        (2, "iteration", "killed", None),
    ]
    events = server.get("experiments/1/events?after=3&limit=1000")["items"]
    assert [event["seq"] for event in events] == [event["seq"] for event in lab.lines("events.jsonl")[3:]]
    actions = [entry["action"].removeprefix("experiment.") for entry in server.get("audit?limit=5")["items"]]
    assert actions == ["stopped", "resumed", "paused", "guided", "started"]


def test_a_runner_outlives_kill_9_of_the_server_which_picks_it_up_again(lab, serve):
    lab.experiment(GATED, n=2)
    server = serve()
    server.post("experiments/1/start")
    lab.noted("agent-1")
    os.killpg(server.process.pid, signal.SIGKILL)
    server.process.wait()
    (lab.out / "go-1").touch()
    lab.noted("agent-2")
    server.start()
    server.until(status="running", iterations_completed=1)
    (lab.out / "go-2").touch()
    server.until(status="finished", best_score=98)
    assert server.get("attempts?experiment=1")["count"] == 2
    server.post("experiments/1/start", code=409)
    server.process.terminate()
    assert server.process.wait() == 143


def test_a_foreground_run_shows_live_and_its_death_shows_as_crashed(lab, serve):
    server = serve()
    lab.experiment(GATED)
    runner = lab.spawn("run", "x")
    server.until(status="running")
    url = f"ws://127.0.0.1:{server.port}/ws/experiments/1/"
    with connect(url, additional_headers={"Authorization": f"Bearer {server.token}"}, proxy=None) as socket:
        wait_for(lambda: "<pre>at work</pre>" in socket.recv(10))
        agent = int(lab.noted("agent-1"))
        runner.kill()
        assert ">Resume</button>" in wait_for(lambda: 'data-status="crashed"' in (html := socket.recv(10)) and html)
    wait_for(lambda: not is_alive(agent))
    (lab.out / "go-2").touch()
    server.post("experiments/1/resume")
    server.until(status="finished")
    assert lab.outcomes() == ["killed", "merged"]


def test_a_runner_gets_the_callers_environment_and_not_the_repositorys_modules(lab, serve):
    lab.commit({"runs/__init__.py": "raise SystemExit('the wrong runs')\n"})
    lab.env |= {"TZ": "XXX-5", "DJANGO_SETTINGS_MODULE": "theirs"}
    lab.experiment('echo "$TZ $DJANGO_SETTINGS_MODULE" > $OUT/env')
    config = lab.folder / "config.toml"
    config.write_text(config.read_text().replace('total_budget = "1h"', 'deadline = "tomorrow 9am"'))
    server = serve()
    server.post("experiments/1/start")
    deadline = datetime.fromisoformat(server.until(status="finished")["deadline"])
    assert lab.noted("env") == "XXX-5 theirs"
    assert deadline.astimezone(timezone(timedelta(hours=5))).hour == 9


def test_a_second_server_on_one_home_is_refused(lab, serve):
    server = serve()
    assert server.url in lab.pawl("serve", "--port", "0", code=1).stderr


def test_a_server_deletes_the_scratch_folders_that_a_killed_one_left(lab, serve):
    server = serve()
    server.kill()
    left = lab.home / "scratch/left"
    (left / "git").mkdir(parents=True)
    server.start()
    server.get("me")
    assert not left.exists()


def test_the_demo_proves_small_gains_together_refuses_a_cheat_and_asks_about_a_follow_up(lab, serve):
    lab.env["PAWL_DEMO_PAUSE"] = "0"
    server = serve("demo")
    wait_for(lambda: server.get("experiments/1")["status"] != "running", timeout=100)
    experiment = server.get("experiments/1")
    attempts = server.get("attempts?experiment=1")["items"]
    assert "scripted" in experiment["description"]
    assert [attempt["outcome"] for attempt in attempts[:4]] == ["merged", "invalid", "denied", "merged"]
    assert "wrong answer" in attempts[1]["notes"]
    (together,) = [attempt for attempt in attempts if attempt["includes"]]
    assert together["outcome"] == "merged"
    assert sorted(together["includes"]) == [5, 6, 7]
    assert experiment["best_score"] == together["score"]
    assert attempts[-1]["outcome"] == "discarded"
    wait_for(lambda: server.get("missions/1")["status"] == "waiting", timeout=100)
    assert [item["kind"] for item in server.get("inbox")["items"]] == ["follow_up"]
    morning = server.http.get(server.link, follow_redirects=True).text
    assert "Attempt 7: Keep each rounded point at once." in morning
    assert "Add a sample file of points" in morning
