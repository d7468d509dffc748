"""A fleet behind PgBouncer in transaction mode, and the lock under which the database is upgraded."""

import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from tests.support.fleet import Fleet
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import Postgres

pytestmark = pytest.mark.fleet


def advisory_locks(postgres):
    with psycopg.connect(postgres.url) as connection:
        return connection.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'").fetchone()[0]


def test_a_server_and_workers_start_again_and_finish_a_mission_through_it(lab):
    with closing(Fleet(lab, pooled=True)) as fleet:
        assert advisory_locks(fleet.postgres) == 0
        fleet.join("one")
        fleet.server.kill()
        fleet.server.start()
        fleet.join("two")
        fleet.until(f"missions/{fleet.submit(cards='abcdef')}", timeout=150, status="completed")
        assert len(fleet.remote("diff", "--name-only", "main", "pawl/mission-1").split()) == 6
    for log in lab.base.glob("*.log"):
        assert "Traceback" not in log.read_text()
        assert "Can't" not in log.read_text()


def test_several_first_starts_at_once_upgrade_the_database_in_turn(lab):
    with closing(Postgres()) as postgres, closing(PgBouncer(postgres)) as pooler:
        lab.env["PAWL_DATABASE_URL"] = pooler.url
        starts = [lab.spawn("user", "add", name) for name in "abc"]
        assert [start.wait(200) for start in starts] == [0, 0, 0]
        assert advisory_locks(postgres) == 0


def test_the_wait_for_another_upgrade_ends_and_an_upgraded_database_needs_none(lab):
    impatient = "from control.cli import boot, main; boot._MIGRATION_PATIENCE = 0.5; main.main()"
    command = [sys.executable, "-c", impatient, "user", "add", "a"]
    with closing(Postgres()) as postgres, psycopg.connect(postgres.url, autocommit=True) as other:
        lab.env["PAWL_DATABASE_URL"] = postgres.url
        other.execute("SELECT pg_advisory_lock(%s)", [int.from_bytes(b"pawl")])
        refused = subprocess.run(command, env=lab.env, capture_output=True, text=True)
        assert refused.returncode == 1
        assert "another pawl is still upgrading it" in refused.stderr
        other.execute("SELECT pg_advisory_unlock_all()")
        lab.pawl("user", "add", "a")
        other.execute("SELECT pg_advisory_lock(%s)", [int.from_bytes(b"pawl")])
        lab.pawl("user", "add", "b")
