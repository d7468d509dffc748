"""A mission's notices are written with the change that they tell of."""

import pytest
from django.db import transaction

from control.captain import applying
from control.models import Notice
from control.services import missions
from tests.support.missions import WRITE, card, says

FOR_AN_OUTSIDER = [card("a", executor="external")]


def test_a_wait_with_nobody_called_is_told_once(bridge):
    bridge.submit(None, cards=FOR_AN_OUTSIDER)
    applying.run(bridge.mission.pk)
    assert bridge.notices() == [("needs_you", "is waiting")]
    assert Notice.objects.get().key == f"mission:{bridge.mission.pk}:waiting:1"


def test_an_end_is_told_under_the_key_that_its_row_gives(bridge):
    bridge.run()
    assert bridge.notices() == [("ended", "has completed")]
    assert Notice.objects.get().key == f"mission:{bridge.mission.pk}:completed:{bridge.mission.ended_at}"


def test_a_notice_is_rolled_back_with_its_change(bridge):
    bridge.submit()
    with transaction.atomic():
        missions.cancel(bridge.mission, by=bridge.owner)
        assert bridge.notices() == [("ended", "is cancelled")]
        transaction.set_rollback(True)
    assert bridge.notices() == []


def test_an_attempts_follow_ups_are_one_notice(bridge):
    bridge.run(f"{WRITE}; {says(result='phase_complete', follow_ups=['One', 'Two'])}")
    assert bridge.notices() == [("needs_you", "has follow-ups to approve")]
    assert Notice.objects.get().body == "One, Two"


@pytest.mark.parametrize("by_a_person", [True, False])
def test_a_pause_is_told_only_if_no_person_asked_for_it(bridge, by_a_person):
    bridge.submit()
    if by_a_person:
        missions.pause(bridge.mission, by=bridge.owner)
    else:
        bridge.lab.git("switch", "-q", bridge.mission.branch)
    assert bridge.settle() == "paused"
    assert bridge.mission.pause_cause == ("person" if by_a_person else "error")
    assert bridge.notices() == ([] if by_a_person else [("needs_you", "is paused")])
