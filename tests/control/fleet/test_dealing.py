"""Workers' limits, routes, leases and delivery, with the built-in worker."""

from datetime import timedelta

import pytest
from django.utils import timezone

from control.fleet import heartbeat, reports, scheduler
from control.models import Route, Worker
from control.services import experiments, fleet
from runs.card.records.packet import Report
from runs.errors import ConfigError
from tests.support.lab import is_alive, replay
from tests.support.missions import DONE, PASS, WRITE, card, first


def route(bridge, name, command, **keys):
    agent = {"command": command, "stdin": "prompt", **keys.pop("agent", {})}
    fleet.save_route({"name": name, "tier": "t", "agent": agent, **keys}, by=bridge.owner)


def dealt(bridge, after=0):
    """How many attempts have a worker, once the dealer has had its turn. No runner is started."""
    now = timezone.now() + timedelta(seconds=after)
    Worker.objects.update(beat_at=now)
    scheduler.assign_queued(now)
    return bridge.mission.attempts.exclude(dealt_at=None).count()


def test_a_worker_starts_only_what_its_width_labels_gap_hold_and_disk_allow(bridge, caplog):
    worker = heartbeat.join(None, is_built_in=True, width=1)
    bridge.submit(cards=[card("g", labels=["gpu"]), *"abcd"], limits={"max_parallel": 9})
    counts = [dealt(bridge)]
    for change, after in (
        ({"width": 9, "mode": "hold"}, 0),
        ({"mode": "open", "floor_gb": 1e9}, 0),
        ({"floor_gb": 0, "gap": 60}, 0),
        ({}, 61),
        ({"gap": 0}, 61),
        ({"labels": ["gpu"]}, 61),
    ):
        fleet.set_worker(worker, change, by=bridge.owner)
        for _ in range(2):
            heartbeat.beat(worker.name)
        counts.append(dealt(bridge, after))
    assert counts == [1, 1, 1, 1, 2, 4, 5]
    assert ["starts nothing" in line for line in caplog.messages] == [True, False]


def test_an_experiment_waits_while_the_worker_is_held(bridge):
    bridge.lab.experiment()
    bridge.submit(progression="single_step")
    bridge.engine.tick()
    fleet.set_worker(Worker.objects.get(), {"mode": "hold"}, by=bridge.owner)
    experiment = bridge.project.experiments.create(name="x")
    assert experiments.start(experiment, by=bridge.owner).status == "queued"
    assert experiments.stop(experiment, by=bridge.owner).status == "new"
    experiments.start(experiment, by=bridge.owner)
    bridge.engine.tick()
    assert not bridge.lab.records()
    fleet.set_worker(Worker.objects.get(), {"mode": "open"}, by=bridge.owner)
    bridge.until(lambda: bridge.lab.outcomes() == ["merged"])


def test_a_silent_workers_attempt_is_dealt_again_and_its_late_result_changes_nothing(bridge):
    bridge.submit(first(f"echo stale > a.txt; {DONE}; echo $$ > $OUT/pid; sleep 300", WRITE))
    agent = int(bridge.started("pid"))
    scheduler.reclaim(timezone.now() + timedelta(hours=1))
    assert (bridge.settle(), bridge.landed(), is_alive(agent)) == ("completed", {"a.txt": "1"}, False)
    assert [(a.outcome, a.generation) for a in bridge.mission.attempts.all()][:2] == [("lost", 1), ("complete", 2)]
    assert [reports.deliver(bridge.attempt(number), Report(end="failed")) for number in (1, 2)] == [False, False]


@pytest.mark.slow
def test_work_moves_off_a_failing_route_and_an_auditor_prefers_another_than_the_workers(bridge):
    does_all = f"if test $PAWL_PHASE = audit; then {PASS}; else {WRITE}; fi"
    with pytest.raises(ConfigError, match="no route has the tier 't'"):
        bridge.submit({"tier": "t"})
    route(bridge, "limited", "echo 'Claude AI usage limit reached|4102444800'")
    route(bridge, "broke", f"{replay('claude/billing')}; exit 1", agent={"format": "claude"})
    for name in ("good", "other"):
        route(bridge, name, does_all)
    assert bridge.run({"tier": "t"}, auditor={"tier": "t"}) == "completed"
    assert [attempt.route for attempt in bridge.mission.attempts.all()] == ["limited", "broke", "good", "other", ""]
    assert ([each.status for each in Route.objects.all()], bridge.charged()) == (["resting", "off", "up", "up"], 0)


def test_a_routes_caps_hold_across_missions(bridge):
    heartbeat.join(None, is_built_in=True)
    route(bridge, "r", "true", max_at_once=3, starts_per_minute=2, agent={"format": "claude"}, budget={"tokens": 100})
    bridge.submit({"tier": "t"})
    earlier = bridge.mission.attempts.all()
    bridge.submit({"tier": "t"}, cards="abc")
    assert [dealt(bridge), dealt(bridge, 61), dealt(bridge, 200)] == [1, 2, 2]
    earlier.update(ended_at=timezone.now(), charged_tokens=100)
    assert [dealt(bridge, 300), dealt(bridge, 90_000)] == [2, 3]


def test_the_fleet_page_changes_a_width_and_a_route_and_the_metrics_need_a_token(bridge, client):
    worker = heartbeat.join("here", is_built_in=True)
    assert client.get("/metrics").status_code == 401
    client.force_login(bridge.owner)
    assert client.post(f"/fleet/workers/{worker.pk}/set/", {"width": "-1"}).status_code == 409
    client.post(f"/fleet/workers/{worker.pk}/set/", {"width": "3", "labels": "gpu, arm"})
    fields = {"name": "r", "tier": "t", "preset": "codex", "model": "home-made", "usd": "5"}
    assert "needs prices" in client.post("/fleet/routes/new/", fields).text
    page = client.post("/fleet/routes/new/", fields | {"input": "1", "output": "2"}, follow=True).text
    assert [words in page for words in ("0 of 3 at work", "gpu arm", "of at most $5.00")] == [True] * 3
    assert 'pawl_worker_width{worker="here"} 3.0' in client.get("/metrics").text
