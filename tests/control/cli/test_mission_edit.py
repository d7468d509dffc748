"""`pawl mission edit`."""

import pytest

from tests.support.missions import definition


@pytest.mark.slow
def test_a_gate_is_corrected_from_the_terminal_and_the_mission_carries_on(lab):
    (lab.base / "mission.toml").write_text(definition(gate="test -e nothing"))
    assert "pawl mission edit 1 --gate" in lab.pawl("mission", "run", "../mission.toml").stdout
    assert "not a duration" in lab.pawl("mission", "edit", "1", "--gate-timeout", "5", code=1).stderr

    edited = lab.pawl("mission", "edit", "1", "--gate", "test -e $OUT/set-up", "--setup", "touch $OUT/set-up")

    assert "gate: test -e $OUT/set-up\n" in edited.stdout
    assert "Mission 1 is completed" in lab.pawl("mission", "resume", "1").stdout
