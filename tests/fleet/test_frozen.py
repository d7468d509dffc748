"""A worker that freezes with a transaction open, and other locks that outstay their welcome."""

import signal

import psycopg
import pytest

from tests.support.lab import wait_for
from tests.support.missions import WRITE, card, until

SLEEPS = """
CREATE FUNCTION slowly() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2); RETURN NEW; END';
CREATE TRIGGER slowly BEFORE {} FOR EACH ROW WHEN ({}) EXECUTE FUNCTION slowly()
"""
WAKES = "CREATE OR REPLACE FUNCTION slowly() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'"
ASLEEP = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
# Each is inside a transaction of the worker's that has locked the mission's row.
PLACES = {
    "its events": ("INSERT ON control_event", "NEW.mission_id = 1 AND NEW.iter = 1"),
    "its report": ("UPDATE OF ended_at ON control_attempt", "NEW.id = 1 AND NEW.outcome = 'complete'"),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_worker_frozen_inside_a_transaction_holds_up_its_own_mission_only_and_not_for_long(fleet, place):
    fleet.join("frozen", "--label", "first")
    fleet.join("other", "--label", "second")
    with psycopg.connect(fleet.postgres.url, autocommit=True) as database:
        database.execute(SLEEPS.format(*PLACES[place]))
        fleet.submit(cards=[card("a", labels=["first"])])
        wait_for(lambda: database.execute(ASLEEP).rowcount)
        fleet.workers["frozen"].send_signal(signal.SIGSTOP)
        database.execute(WAKES)
    fleet.server.http.patch("/api/v1/workers/2", json={"labels": ["first", "second"]}).raise_for_status()

    fleet.until("missions/1", status="completed")

    assert fleet.items("attempts?mission=1")[0]["outcome"] == "lost"
    fleet.workers["frozen"].send_signal(signal.SIGCONT)
    fleet.server.http.patch("/api/v1/workers/2", json={"mode": "hold"}).raise_for_status()
    fleet.submit(cards=[card("b", labels=["first"])])
    fleet.until("missions/2", status="completed")
    assert fleet.remote("log", "--format=%s", "main..pawl/mission-1") == "Card a"


@pytest.mark.parametrize("fleet", ["5m"], indirect=True)
def test_other_missions_go_on_past_locked_rows_and_a_lock_that_lasts_shows(fleet):
    fleet.join("locked")
    fleet.join("free", "--label", "free")
    route = {"name": "r", "tier": "t", "agent": {"command": WRITE, "stdin": "prompt"}}
    fleet.server.post("routes", route)
    fleet.submit(f"echo > $OUT/began; {until('go')}; {WRITE}", cards=[card("a", labels=["free"])])
    fleet.lab.noted("began")
    with psycopg.connect(fleet.postgres.url) as database:
        for table in ("mission", "worker", "route"):
            database.execute(f"SELECT FROM control_{table} WHERE id = 1 FOR UPDATE")
        (fleet.lab.out / "go").touch()

        fleet.submit({"tier": "t"})
        fleet.until("missions/2", status="completed")

        wait_for(lambda: "rows in the database are locked" in fleet.server.http.get("/fleet/").text, 60)
        assert 'pawl_worker_stalled{worker="free"} 1.0' in fleet.server.http.get("/metrics").text
    fleet.until("missions/1", status="completed")


def test_a_database_that_is_away_shows_and_everything_goes_on_when_it_is_back(fleet):
    http = fleet.server.http
    fleet.join("one")
    fleet.postgres.control("stop")
    try:
        wait_for(lambda: "stalled: missions" in http.get("/healthz").text, 60)
        assert http.get("/healthz").status_code == 503
        assert "the database doesn't answer" in http.get("/api/v1/missions").json()["detail"]
    finally:
        fleet.postgres.control("start")
    wait_for(lambda: http.get("/healthz").text == "ok\n")
    fleet.submit(variables={"odd": "a\0b"})
    fleet.until("missions/1", status="completed")
