"""The ways in which people type a mission's number."""

import pytest

from control.client.names import number_of_mission


@pytest.mark.parametrize("typed", ["3", " 3 ", "#3", "mission-3", "pawl/mission-3"])
def test_each_way_of_naming_a_mission_gives_its_number(typed):
    assert number_of_mission(typed) == 3


@pytest.mark.parametrize("typed", ["", "pawl/3", "card-3", "-3", "9" * 19])
def test_anything_else_names_no_mission(typed):
    assert number_of_mission(typed) is None
