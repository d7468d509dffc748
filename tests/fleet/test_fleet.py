"""Several machines, as processes with PAWL_HOME folders of their own."""

import os
import signal
from collections import Counter

import psycopg
import pytest

from tests.support.lab import LOWER, is_alive, wait_for
from tests.support.missions import PASS, WRITE, card, first, until
from tests.support.server import Server


def done(fleet):
    return fleet.server.get("cards?mission=1&state=done")["count"]


def at_work_on(fleet, worker):
    return [a for a in fleet.items("attempts?mission=1&limit=999") if (a["worker"], a["outcome"]) == (worker, None)]


@pytest.mark.timeout(600)
def test_thirty_cards_land_once_each_while_workers_the_database_and_the_server_fail(fleet):
    for name in ("one", "two", "three"):
        fleet.join(name, "--width", "2")
    second = Server(fleet.lab, "serve", "--no-worker", name="second")
    keys = [f"c{number}" for number in range(30)]
    cards = [card(key, needs=keys[number - 10 : number - 9] if number >= 10 else []) for number, key in enumerate(keys)]
    worker = (
        'while test -e "$OUT/hold-$WORKER"; do echo > "$OUT/held-$WORKER"; sleep .1; done; echo x >> $PAWL_CARD.txt'
    )
    fleet.submit(worker, cards=cards, gate="true", limits={"max_parallel": 6})

    wait_for(lambda: done(fleet) >= 2, 120)
    for name in ("one", "two"):
        (fleet.lab.out / f"hold-{name}").touch()
    for name, number in (("one", signal.SIGKILL), ("two", signal.SIGSTOP)):
        fleet.lab.noted(f"held-{name}")
        fleet.workers[name].send_signal(number)
        (fleet.lab.out / f"hold-{name}").unlink()
    wait_for(lambda: not at_work_on(fleet, "one") + at_work_on(fleet, "two"), 120)
    lost = fleet.items("attempts?mission=1&outcome=lost")
    fleet.workers["two"].send_signal(signal.SIGCONT)

    wait_for(lambda: done(fleet) >= 10, 200)
    fleet.postgres.control("restart")
    wait_for(lambda: done(fleet) >= 16, 200)
    second.kill()
    fleet.server.kill()
    fleet.server.start()
    fleet.until("missions/1", 300, status="completed")

    landed = fleet.remote("log", "--format=%s", "main..pawl/mission-1").splitlines()
    assert Counter(landed) == Counter(f"Card {key}" for key in keys)
    assert {fleet.remote("show", f"pawl/mission-1:{key}.txt") for key in keys} == {"x"}
    assert fleet.lab.git("rev-parse", "pawl/mission-1") == fleet.remote("rev-parse", "pawl/mission-1")
    assert {attempt["worker"] for attempt in lost} >= {"one", "two"}
    after = fleet.items("attempts?mission=1&limit=999")
    assert all(attempt in after for attempt in lost)
    assert max(attempt["generation"] for attempt in after) > 1
    assert any(a["worker"] == "two" and a["number"] > lost[-1]["number"] for a in after)
    numbers = [decision["number"] for decision in fleet.items("decisions?mission=1&limit=999")]
    assert numbers == list(range(1, len(numbers) + 1))
    with psycopg.connect(fleet.postgres.url) as database:
        assert (
            database.execute("SELECT count(*) FROM procrastinate_jobs WHERE status = 'succeeded'").fetchone()[0] >= 30
        )


@pytest.mark.parametrize("fleet", ["5m"], indirect=True)  # a lease that the restart can't outlast
def test_a_card_goes_to_a_worker_with_its_label_is_seen_live_and_outlives_that_workers_restart(fleet):
    fleet.join("plain")
    fleet.join("gpu", "--label", "gpu")
    fleet.submit(
        f"echo ran >> $OUT/runs; echo thinking; {until('go')}; {WRITE}", auditor=PASS, cards=[card("a", labels=["gpu"])]
    )
    wait_for(lambda: "thinking" in fleet.server.http.get("/attempts/1/").text.partition('id="output"')[2])
    fleet.workers["gpu"].kill()
    (fleet.lab.out / "go").touch()
    fleet.join("gpu")
    fleet.until("missions/1", status="completed")
    assert ({a["worker"] for a in fleet.items("attempts?mission=1")}, fleet.lab.noted("runs")) == ({"gpu"}, "ran")
    assert "+1" in fleet.server.http.get("/api/v1/attempts/1/files/changes.diff").text
    assert not (fleet.lab.home / "missions/1/attempts").exists()

    fleet.submit(first("echo $$ > $OUT/pid; sleep 300", "true"), cards="b")
    agent = int(fleet.lab.noted("pid"))
    fleet.server.post("missions/2/cancel")
    wait_for(lambda: not is_alive(agent))
    fleet.server.http.patch("/api/v1/workers/1", json={"mode": "drain"}).raise_for_status()
    assert fleet.workers["plain"].wait(30) == 0


def test_an_experiment_runs_on_a_worker_is_steered_from_afar_and_stays_there(fleet):
    lab, server = fleet.lab, fleet.server
    agent = f"cat > $OUT/prompt-{{iter}}; echo thinking; {until('go-{iter}')}; {LOWER}"
    lab.experiment(agent, n=2, canary=True, gate={"command": "true"})
    server.until(status="new")
    assert server.post("experiments/1/start")["status"] == "queued"
    fleet.join("one")
    wait_for(
        lambda: (
            "thinking"
            in server.http.get("/experiments/1/")
            .text.partition('id="output"')[2]
            .partition("</section>")[0]
            .replace("echo thinking", "")
        )
    )
    server.post("experiments/1/guidance", {"text": "Mind the gap."})
    server.post("experiments/1/pause")
    server.until(request="pause")
    (lab.out / "go-1").touch()
    server.until(status="paused", best_score=99)
    assert not (lab.folder / "state.json").exists()

    fleet.workers["one"].kill()
    fleet.join("two")
    wait_for(lambda: "which is down" in server.http.get("/experiments/1/").text)
    assert server.post("experiments/1/resume")["status"] == "queued"
    (lab.out / "go-2").touch()
    fleet.join("one")
    server.until(status="finished", best_score=98, worker="one")
    assert "Mind the gap." in lab.noted("prompt-2")
    assert [attempt["worker"] for attempt in fleet.items("attempts?experiment=1")] == ["one", "one"]
    wait_for(lambda: lab.git("branch", "--list", "pawl/x") and lab.kept() == "98")
    assert "+98" in server.http.get("/api/v1/experiments/1/patch").text
    wait_for(lambda: len(server.get("experiments/1/receipt")["kept"]) == 2)
    assert "The gate noticed nothing" in server.get("experiments/1/receipt")["warnings"][0]
    last = fleet.items("attempts?experiment=1")[-1]["id"]
    assert "+98" in server.http.get(f"/api/v1/attempts/{last}/files/changes.diff").text

    lab.git("branch", "-f", "pawl/x", "pawl/x^")  # here, where the worker can't see it
    server.until(best_score=99, best_iter=1)
    assert [kept["iter"] for kept in server.get("experiments/1/receipt")["kept"]] == [1]
    assert "+99" in server.http.get("/api/v1/experiments/1/patch").text
    assert "measures only its own copy" in server.post("experiments/1/verify", code=409)["detail"]

    lab.git("merge", "pawl/x")
    culprit = lab.commit({"value.txt": "105\n"})
    lab.git("push", "-q", "origin", "main")
    server.post("experiments/1/watch", code=202)
    assert culprit in wait_for(lambda: fleet.items("suggestions"))[0]["brief"]


def test_eight_talkative_agents_are_all_ended_by_one_cancel(fleet):
    fleet.join("one", "--width", "8")
    talks = "echo $$ > $OUT/$PAWL_CARD; while :; do seq 2000; sleep .05; done"
    fleet.submit(talks, cards="abcdefgh", limits={"max_parallel": 8})
    agents = [int(fleet.lab.noted(key)) for key in "abcdefgh"]
    assert fleet.server.http.get("/missions/1/").status_code == 200
    assert fleet.server.post("missions/1/cancel")["status"] == "cancelled"
    wait_for(lambda: not any(map(is_alive, agents)))


def test_retention_reaches_a_workers_disk_and_the_remotes_refs(fleet):
    fleet.join("one")
    for number in (1, 2):
        fleet.submit(f"echo hello; {WRITE}")
        fleet.until(f"missions/{number}", status="completed")
    with psycopg.connect(fleet.postgres.url) as database:
        for table, column in (("mission", "id"), ("attempt", "mission_id")):
            database.execute(f"UPDATE control_{table} SET ended_at = now() - interval '2 days' WHERE {column} = 1")
    policy = dict.fromkeys(["artifact_days", "ref_days", "checkout_days"], 1)
    fleet.server.http.put("/api/v1/system/retention", json=policy).raise_for_status()
    home = fleet.lab.base / "home-one"
    for used in home.glob("checkouts/*/*.lock"):
        os.utime(used, (0, 0))
    assert list(home.glob("checkouts/*/*/tree"))
    wait_for(lambda: fleet.server.post("system/sweep")["refs"])
    wait_for(lambda: not list(home.glob("checkouts/*/*/tree")))
    assert [(home / f"missions/{number}/attempts/0001/agent.stdout").exists() for number in (1, 2)] == [False, True]
    for git_dir in (fleet.lab.base / "remote.git", *home.glob("clones/*/.git")):
        pins = fleet.lab.git(f"--git-dir={git_dir}", "for-each-ref", "--format=%(refname:rstrip=-4)", "refs/pawl/")
        assert set(pins.split()) == {"refs/pawl/missions/2"}
    assert fleet.remote("show", "pawl/mission-1:a.txt") == "1"


def test_a_backup_of_postgresql_restores_into_an_empty_database_only(fleet):
    lab = fleet.lab
    fleet.submit()
    lab.pawl("backup", "../saved.tar.gz")
    lab.env["PAWL_HOME"] = str(lab.base / "elsewhere")
    assert "has tables already" in lab.pawl("restore", "../saved.tar.gz", code=1).stderr
    with psycopg.connect(fleet.postgres.url, autocommit=True) as database:
        database.execute("CREATE DATABASE restored")
    lab.env["PAWL_DATABASE_URL"] = fleet.postgres.url.removesuffix("postgres") + "restored"
    lab.pawl("restore", "../saved.tar.gz")
    with psycopg.connect(lab.env["PAWL_DATABASE_URL"]) as database:
        assert database.execute("SELECT key FROM control_taskcard").fetchall() == [("a",)]
    assert (lab.base / "elsewhere/secret_key").read_text() == (lab.home / "secret_key").read_text()


def test_notes_travel_both_ways_and_errands_reach_an_experiment_on_a_worker(fleet):
    lab, server = fleet.lab, fleet.server
    steps = "case {iter} in 1) echo 120 > value.txt; touch first;; *) echo 50 > value.txt;; esac"
    lab.experiment(f"cat > $OUT/prompt-{{iter}}; echo 'from agent {{iter}}' >> $PAWL_NOTES; {steps}")
    server.until(status="new")

    def save(text, edited_from):
        body = {"text": text, "edited_from": edited_from}
        return server.http.put("/api/v1/experiments/1/notes", json=body).raise_for_status().json()["text"]

    server.post("experiments/1/start")
    read = save("while queued\nand\n", "")
    fleet.join("one")
    server.until(status="finished")
    assert "while queued" in lab.noted("prompt-1")
    wait_for(lambda: "from agent 1" in server.get("experiments/1/notes")["text"])
    assert "from afar" in save(read.replace("while queued", "from afar"), read)
    wait_for(lambda: server.get("experiments/1/notes")["text"] == "from afar\nand\nfrom agent 1\n")

    server.post("experiments/1/retest", {"number": 1}, code=202)
    server.until(status="finished", combinations=1, errands={})
    server.post("experiments/1/build-on", {"number": 1}, code=202)
    server.until(errands={"build-on": [1]})
    server.post("experiments/1/start", {"fresh": True})
    server.until(status="finished", best_score=50)
    origins = [(each["includes"], each["parent_iter"]) for each in fleet.items("attempts?experiment=1")]
    assert origins == [([], None), ([1], None), ([], 1)]
    assert "from afar" in lab.noted("prompt-3")
    assert not (lab.folder / "state.json").exists()


def test_an_experiment_on_a_worker_draws_the_fleets_routes(fleet):
    for tier, command in (("cheap", "true"), ("strong", LOWER)):
        route = {"name": tier, "tier": tier, "agent": {"command": command, "stdin": "prompt"}}
        fleet.server.http.post("/api/v1/routes", json=route).raise_for_status()
    fleet.lab.experiment(None, n=2, agent={"tiers": ["cheap", "strong"]}, iteration={"patience": 1})
    fleet.server.until(status="new")
    fleet.server.post("experiments/1/start")
    fleet.join("one")
    fleet.until("experiments/1", status="finished", best_score=98)
    assert {each["number"]: each["route"] for each in fleet.items("attempts?experiment=1")} == {1: "cheap", 2: "strong"}
