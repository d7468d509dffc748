"""Merging into an experiment's branch from the server."""

import pytest

from control.delivery import experiment_merges
from control.fleet import projector
from control.models import AuditEntry, Notice
from runs.errors import ConflictError
from tests.support.colleague import Colleague
from tests.support.kept import add_parts
from tests.support.lab import wait_for
from tests.support.missions import until

pytestmark = pytest.mark.slow


@pytest.fixture
def finished(bridge, lab):
    """An experiment that has kept one change, and a colleague. While $OUT/hold is there, the gate waits for $OUT/go."""
    add_parts(lab)
    colleague = Colleague(lab)
    gate = f"echo >> $OUT/gates; if test -e $OUT/hold; then {until('go')}; fi; test ! -e broken"
    lab.experiment("echo 20 > a", gate={"command": gate})
    lab.run()
    projector.add_new_folders(bridge.project)
    return bridge.project.experiments.get(), colleague


def test_the_api_answers_with_the_merge_or_with_why_not(bridge, client, finished):
    experiment, colleague = finished
    client.force_login(bridge.owner)
    address = f"/api/v1/experiments/{experiment.pk}/update"
    notices = Notice.objects.count()

    colleague.push({"broken": ""})
    refused = client.post(address)
    assert refused.status_code == 409
    assert "the gate" in refused.text
    assert "The last update was refused" in client.get(experiment.get_absolute_url()).text

    colleague.push({"broken": None, "theirs": "5\n"})
    answer = client.post(address).json()
    assert (answer["status"], answer["baseline_score"], answer["best_score"]) == ("finished", 80, 75)
    experiment.refresh_from_db()
    assert (experiment.target, experiment.behind) == ("main", 0)
    assert "The last update was refused" not in client.get(experiment.get_absolute_url()).text
    actions = AuditEntry.objects.filter(action__contains="update").order_by("id").values_list("action", flat=True)
    assert list(actions) == ["experiment.update_refused", "experiment.updated"]
    assert Notice.objects.count() == notices


def test_a_reviewers_commit_is_taken_in_once_and_a_long_gate_is_heard_of_later(lab, finished, monkeypatch):
    experiment, colleague = finished
    lab.git("push", "-q", "origin", "pawl/x")
    good = colleague.push({"theirs": "5\n"}, "pawl/x")
    bad = colleague.push({"broken": ""}, "pawl/x")
    lab.git("fetch", "-q")

    assert experiment_merges.bring_in(experiment, good, "origin/pawl/x")
    assert experiment_merges.bring_in(experiment, good, "origin/pawl/x")
    assert lab.git("rev-parse", "pawl/x") == good

    (lab.out / "hold").touch()
    monkeypatch.setattr(experiment_merges, "_PATIENCE", 0)
    assert not experiment_merges.bring_in(experiment, bad, "origin/pawl/x")
    assert experiment.latest_update["outcome"] == "asked"
    (lab.out / "go").touch()
    wait_for(lambda: lab.status() == "finished")
    gates = (lab.out / "gates").read_text()
    with pytest.raises(ConflictError, match="the gate"):
        experiment_merges.bring_in(experiment, bad, "origin/pawl/x")
    assert (lab.out / "gates").read_text() == gates
    assert lab.git("rev-parse", "pawl/x") == good
