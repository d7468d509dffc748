"""Picking and ablating through the API and the page."""

import pytest

from control.models import AuditEntry, Experiment
from runs.experiment.picking.jobs import PickingJob, save_job
from runs.experiment.results.measurement import take_lock
from tests.support.lab import wait_for
from tests.support.picking import with_three_changes


@pytest.fixture
def run(lab):
    return with_three_changes(lab)


@pytest.fixture
def route(run, register):
    return f"experiments/{register().pk}"


@pytest.mark.slow
def test_the_proposed_set_is_picked_and_a_new_pick_replaces_its_rows(lab, run, route, api, client):
    def ended():
        return wait_for(lambda: (found := api(f"GET {route}/picking")) and not found["is_measuring"] and found)

    api(f"POST {route}/ablate", code=202)
    found = ended()
    assert found["ablation"]["proposed"] == [1, 4]
    assert not found["is_stale"]

    api(f"POST {route}/pick", {"numbers": [1, 4]}, code=202)
    picked = ended()["picked"]
    assert (picked["branch"], picked["status"], picked["headline"]["share"]) == ("pawl/x-picked", "finished", 0.15)
    api(f"POST {route}/pick", {"numbers": [4]}, code=202)
    assert ended()["picked"]["headline"]["share"] == 0.05
    attempts = Experiment.objects.get(pk=picked["id"]).attempts.order_by("number")
    assert [(attempt.number, attempt.state) for attempt in attempts] == [(4, "kept"), (6, "merged")]
    assert AuditEntry.objects.filter(action="experiment.pick_asked").count() == 2

    lab.experiment(gate={"command": "grep -q 25 a"})
    api(f"POST {route}/pick", {"numbers": [1]}, code=202)
    found = ended()
    assert (found["job"]["state"], found["picked_numbers"], found["is_stale"]) == ("failed", [4], False)
    assert "the gate fails" in client.get(f"/{route}/picking/").text

    lab.experiment(objective={"command": "cat a"})
    assert ended()["is_stale"]
    lab.experiment()
    lab.git("branch", "-f", "pawl/x", run.commits[3])
    assert ended()["is_stale"]


def test_bad_requests_are_refused_at_once_and_a_dead_job_says_so(run, route, api, client):
    assert "was not kept" in api(f"POST {route}/pick", {"numbers": [2]}, code=409)["detail"]
    api(f"POST {route}/pick", {"numbers": []}, code=422)
    api(f"POST {route}/pick", {"numbers": [True]}, code=422)
    assert client.post(f"/{route}/pick/", {"numbers": "1; 2"}).status_code == 409
    with take_lock(run.folder):
        save_job(run.folder, PickingJob(kind="ablate"))
        assert api(f"GET {route}/picking")["job"]["state"] == "running"
    assert api(f"GET {route}/picking")["job"]["message"] == "It was cut short. Try again."

    Experiment.objects.update(remote="elsewhere", worker="w1")
    assert "on the worker w1" in api(f"POST {route}/ablate", code=409)["detail"]
    assert not AuditEntry.objects.filter(action__endswith="_asked").exists()
