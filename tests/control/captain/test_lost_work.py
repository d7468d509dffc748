"""A card whose earlier work git has dropped starts afresh, and says so."""

from datetime import timedelta

import pytest
from django.utils import timezone

from control.fleet import leftovers
from control.models import Retention
from control.services import cards
from runs.card.records.packet import Packet
from runs.card.running.earlier_work import find_missing
from runs.git.command import GitError
from runs.git.repository import Repository
from tests.support.missions import DONE, PASS, WRITE, card, says

LANES = [{"id": "x", "paths": ["ax.txt"]}, {"id": "y", "paths": ["ay.txt"]}]
TWO_PHASES = {"p": {"phases": [{"name": "one"}, {"name": "two"}]}}
FAILS = says(result="failed", summary="No.")


def until_mended(before, after):
    return f"if test -e $OUT/mended; then {after}; else {before}; fi"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mission", "landed"),
    [
        ({"worker": f"{WRITE}; {until_mended(FAILS, DONE)}"}, ["a.txt"]),
        ({"auditor": until_mended(says(verdict="RETRY", feedback="No."), PASS)}, ["a.txt"]),
        (
            {
                "worker": f"{WRITE}; if test $PAWL_LANE = x; then {DONE}; else {until_mended(FAILS, DONE)}; fi",
                "cards": [card("a", lanes=LANES)],
            },
            ["ax.txt", "ay.txt"],
        ),
        (
            {
                "worker": f"echo > $PAWL_PHASE; if test $PAWL_PHASE = one; then {DONE}; "
                f"else {until_mended(FAILS, DONE)}; fi",
                "cards": [card("a", pipeline="p")],
                "pipelines": TWO_PHASES,
            },
            ["one", "two"],
        ),
    ],
    ids=["work", "review", "lanes", "phases"],
)
def test_a_retry_after_retention_and_gc_starts_afresh(bridge, client, mission, landed):
    bridge.run(**mission, limits={"max_attempts": 1})
    assert bridge.answer("fail") == "failed"
    policy = Retention.current()
    policy.ref_days = 30
    policy.save()
    assert leftovers.sweep(timezone.now() + timedelta(days=31)).refs
    bridge.lab.git("gc", "-q", "--prune=now")
    client.force_login(bridge.owner)
    assert client.get(bridge.card().get_absolute_url()).status_code == 200

    (bridge.lab.out / "mended").touch()
    cards.retry(bridge.card(), by=bridge.owner)
    assert bridge.settle() == "completed"
    assert list(bridge.landed()) == landed
    assert bridge.charged() == 0
    assert bridge.mission.decisions.filter(summary__contains="so it starts afresh").exists()


def test_on_a_fleet_work_is_fetched_and_only_what_the_remote_has_lost_is_missing(lab):
    lab.git("clone", "-q", "--bare", ".", "../remote.git")
    lab.git("clone", "-q", "--no-local", ".", "../worker")
    kept = lab.commit({"kept": ""})
    lab.git("push", "-q", "../remote.git", f"{kept}:refs/pawl/missions/1/attempt-1-generation-1")
    gone = lab.commit({"gone": ""})
    worker = Repository(lab.base / "worker")
    packet = Packet.model_construct(remote=str(lab.base / "remote.git"), work={"x": kept, "y": gone})
    assert find_missing(worker, packet) == [gone]
    assert worker.resolve(kept)

    (lab.base / "remote.git").rename(lab.base / "away.git")
    with pytest.raises(GitError):
        find_missing(worker, packet)
