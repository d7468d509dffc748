"""A scorer that builds what it measures."""

import pytest


@pytest.mark.slow
@pytest.mark.parametrize(("gate", "is_warned_of"), [("true", True), ("bash build.sh", False)])
def test_a_build_that_only_the_scorer_makes_is_warned_of_once(lab, gate, is_warned_of):
    lab.commit({"build.sh": "test -d built || { mkdir built; touch built/{1..20}; }\n"})
    lab.experiment(objective={"command": "bash build.sh; cat value.txt"}, gate={"command": gate})
    done = lab.pawl("check", "x")
    assert (done.stdout + done.stderr).count("The scorer makes 21 files, such as built") == is_warned_of
