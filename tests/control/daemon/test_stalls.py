"""A loop that hangs, or fails on and on, shows in /healthz, /metrics, on the pages and in one notice."""

import sqlite3
from contextlib import closing

import pytest

from control.daemon.stall_alarm import StallAlarm
from control.fleet.stalls import StallWatch
from control.models import Notice
from control.models.failures import BackgroundTask
from tests.support.lab import wait_for
from tests.support.missions import definition

MISSIONS = BackgroundTask.MISSIONS


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ([25], None),
        ([26], "a step hangs"),
        ([20, "succeeds", 20], None),
        ([20, "item", 20, "item", 20], None),
        (["fails", 15, "fails", "succeeds", 15], None),
        (["fails", 15, "item", "fails", 6], "it fails"),
        ([60, "succeeds"], None),
    ],
)
def test_when_a_loop_has_stalled(history, cause):
    watch = StallWatch()
    watch.loop_started(MISSIONS, 25)
    happenings = {
        "succeeds": lambda: watch.step_succeeded(MISSIONS),
        "fails": lambda: watch.step_failed(MISSIONS, "it fails"),
        "item": watch.item_ended,
    }
    for each in history:
        if each in happenings:
            happenings[each]()
        else:
            watch.advance(each)
    assert [stall.cause for stall in watch.stalls()] == ([cause] if cause else [])


def test_a_spell_of_stalls_is_told_once_even_if_it_is_over_by_then(db):
    watch = StallWatch()
    alarm = StallAlarm("one", watch)
    watch.loop_started(MISSIONS, 25)
    for _ in range(2):
        alarm.look(30)
        watch.step_succeeded(MISSIONS)
        alarm.look(1)

    alarm.tell()

    notice = Notice.objects.get()
    assert notice.title == "The worker one has stalled"
    assert "Pawl can't move missions on: a step hangs." in notice.body


def submit(server):
    return server.post("missions", {"project_id": 1, "definition": definition()}, code=201)


@pytest.mark.slow
def test_a_locked_database_shows_everywhere_and_passes(lab, serve):
    server = serve()
    assert server.http.get("/healthz").text == "ok\n"
    with closing(sqlite3.connect(lab.home / "pawl.sqlite3", isolation_level=None)) as database:
        server.http.patch("/api/v1/workers/1", json={"mode": "hold"})
        submit(server)
        database.execute("UPDATE control_mission SET wake_at = datetime('now', '+1 second')")
        database.execute("BEGIN IMMEDIATE")

        wait_for(lambda: "stalled: missions" in server.http.get("/healthz").text, 90)
        assert server.http.get("/healthz").status_code == 503
        assert 'pawl_loop_stalled{loop="missions"} 1.0' in server.http.get("/metrics").text
        assert "Background work has stalled" in server.http.get("/").text

        database.execute("ROLLBACK")
        wait_for(lambda: server.http.get("/healthz").text == "ok\n")
        told = "SELECT count(*) FROM control_notice WHERE title LIKE '%has stalled'"
        assert wait_for(lambda: database.execute(told).fetchone()[0]) == 1
    assert "Background work has stalled" not in server.http.get("/").text


@pytest.mark.slow
def test_a_server_whose_disk_is_full_says_so_and_goes_on_afterwards(lab, disks, serve):
    lab.pawl("user", "add", "owner", "--role", "admin")
    disks.mount(lab.home)
    server = serve()
    submit(server)
    disks.fill(lab.home)

    wait_for(lambda: "the database's disk is full" in server.http.get("/healthz").text, 120)
    assert server.http.get("/api/v1/missions/1").status_code == 200
    assert "disk is full" in server.http.get("/").text

    disks.free(lab.home)
    wait_for(lambda: server.http.get("/healthz").text == "ok\n")
    wait_for(lambda: server.get("missions/1")["status"] == "completed", 90)
