"""Two real servers, one database and one schedule."""

import psutil
import psycopg
import pytest
import tomli_w

from tests.support.lab import wait_for
from tests.support.missions import definition
from tests.support.server import Server


@pytest.mark.parametrize("fleet", ["3s"], indirect=True)
def test_a_schedule_fires_once_even_if_the_server_that_claimed_it_is_killed(lab, fleet):
    servers = [fleet.server, Server(lab, "serve", "--no-worker", name="second")]
    project = {"target": "main", "schedules": [{"cron": "@yearly", "mission": "m.toml"}]}
    lab.write({"m.toml": definition(), ".pawl/project.toml": tomli_w.dumps(project)})
    held = "test -e $OUT/go || echo $$ >> $OUT/fetching; until test -e $OUT/go; do sleep .02; done; git-upload-pack"
    lab.git("config", "remote.origin.uploadpack", held)
    wait_for(lambda: fleet.items("schedules"))

    def make_due():
        with psycopg.connect(fleet.postgres.url) as database:
            database.execute("UPDATE control_scheduledwork SET next_at = now()")

    make_due()
    parents = [parent.pid for parent in psutil.Process(int(lab.noted("fetching"))).parents()]
    claimant, other = sorted(servers, key=lambda server: server.process.pid not in parents)
    assert claimant.process.pid in parents
    claimant.kill()
    (lab.out / "go").touch()
    wait_for(lambda: other.get("schedules")["items"][0]["outcome"] == "started")
    assert other.get("missions")["count"] == 1

    claimant.start()
    make_due()
    wait_for(lambda: other.get("schedules")["items"][0]["outcome"] == "skipped")
    actions = [entry["action"] for entry in other.get("audit")["items"] if entry["actor"].startswith("(schedule")]
    assert sorted(actions) == ["mission.submitted", "schedule.skipped", "schedule.started"]
    servers[1].http.close()
