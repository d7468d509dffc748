"""`limits.deadline` ends a mission's spending."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from control.fleet import scheduler
from control.models import Worker
from control.services import missions
from runs.errors import ConfigError
from tests.support.missions import DONE, WRITE, first, until

HOUR = {"deadline": "1h"}


@pytest.mark.parametrize("written", ["2100-01-01T00:00:00Z", datetime(2100, 1, 1, tzinfo=UTC)])
def test_the_page_and_the_api_show_it(bridge, client, written):
    bridge.submit(limits={"deadline": written})
    client.force_login(bridge.owner)
    assert client.get(f"/api/v1/missions/{bridge.mission.pk}").json()["deadline"] == "2100-01-01T00:00:00Z"
    assert 'Deadline</dt><dd><time datetime="2100-01-01' in client.get(bridge.mission.get_absolute_url()).text


@pytest.mark.parametrize(("written", "cause"), [("2001-01-01T00:00:00Z", "has passed"), ("soon", "is not a deadline")])
def test_one_that_has_passed_or_is_none_is_refused(bridge, written, cause):
    with pytest.raises(ConfigError, match=f"limits.deadline: .*{cause}"):
        bridge.submit(limits={"deadline": written})


def test_agents_are_stopped_and_one_question_offers_as_long_again(bridge, by_hand):
    Worker.objects.update(width=1)
    bridge.submit(cards="abc", limits=HOUR)
    assert by_hand.turn(minutes=59)[0].halt == ""

    (at_work,) = by_hand.turn(minutes=2)
    assert at_work.halt == "budget"
    assert bridge.attempt(2).notes == "the deadline passed before it began"
    by_hand.report(at_work, "stopped")
    assert by_hand.turn() == []
    assert bridge.mission.status == "waiting"
    assert "the deadline has passed" in bridge.mission.status_message
    assert "allows another 1h" in bridge.question().text
    assert bridge.notices() == [("needs_you", "has reached its deadline")]

    by_hand.turn(hours=8)
    missions.answer(bridge.question(), "extend", "", by=bridge.owner)
    assert by_hand.turn(minutes=59)[0].halt == ""
    assert by_hand.turn(minutes=2)[0].halt == "budget"


@pytest.mark.parametrize("how", ["paused", "manual"])
def test_a_mission_that_takes_no_decisions_wakes_for_it(bridge, by_hand, how):
    bridge.submit(limits=HOUR, progression="single_step")
    missions.advance(bridge.mission, by=bridge.owner)
    by_hand.turn()
    if how == "paused":
        missions.pause(bridge.mission, by=bridge.owner)
    assert by_hand.turn(hours=2)[0].halt == "budget"
    assert bridge.mission.wake_at is None


def test_the_scheduler_starts_no_agent_after_it_though_the_captain_is_yet_to_look(bridge, by_hand):
    bridge.submit(limits=HOUR)
    later = timezone.now() + timedelta(hours=2)
    Worker.objects.update(beat_at=later)
    assert not scheduler.assign_queued(later)


def test_paid_work_still_lands_after_it(bridge, by_hand):
    bridge.submit(limits=HOUR)
    (work,) = by_hand.turn()
    by_hand.turn(hours=2)
    by_hand.report(work, "complete", commit=bridge.mission.tip)
    (landing,) = by_hand.turn()
    assert landing.halt == ""
    by_hand.report(landing, "complete", commit=bridge.mission.tip)
    by_hand.turn()
    assert bridge.mission.status == "completed"


@pytest.mark.slow
def test_the_work_of_a_stopped_agent_is_saved_and_goes_on_after_an_extension(bridge, by_hand):
    worker = first(f"echo half > half.txt; echo > $OUT/began; {until('never')}", f"{WRITE}; {DONE}")
    bridge.submit(worker, limits=HOUR)
    bridge.started("began")
    by_hand.turn(hours=2)
    assert bridge.settle() == "waiting"
    assert bridge.answer("extend") == "completed"
    assert bridge.landed() == {"half.txt": "half", "a.txt": "1"}
    assert bridge.charged() == 0


@pytest.mark.slow
def test_a_runner_keeps_it_without_a_word_from_the_server(bridge, by_hand):
    by_hand.ahead = timedelta(hours=-2)  # so it has passed for the runner alone
    bridge.submit("touch $OUT/ran", limits=HOUR)
    bridge.until(lambda: bridge.attempt(1).ended_at)
    assert bridge.attempt(1).notes == "it was stopped at the mission's deadline"
    assert not (bridge.lab.out / "ran").exists()
