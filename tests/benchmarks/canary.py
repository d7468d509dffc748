"""How often the canary runs: once a run, however many attempts that has."""

from tests.benchmarks.overhead import laboratory
from tests.support.missions import DONE, WRITE, definition

_ATTEMPTS = 8
_GATE = "sh src/*.sh || { echo >> $OUT/broken; false; }"


def _as_experiment(lab):
    lab.experiment(n=_ATTEMPTS, canary=True, gate={"command": "sh gate.sh"}, objective={"command": "sh both.sh"})
    assert [record["outcome"] for record in lab.run()] == ["merged"] * _ATTEMPTS


def _as_mission(lab):
    cards = [f"card{number}" for number in range(_ATTEMPTS)]
    mission = definition(f"{WRITE}; {DONE}", cards=cards, canary=True, gate="sh gate.sh")
    (lab.base / "mission.toml").write_text(mission)
    assert "is completed" in lab.pawl("mission", "run", str(lab.base / "mission.toml")).stdout


def canary_runs():
    """No agent breaks the code here, so each time that the gate meets broken code is the canary's doing."""
    counts = []
    for run in (_as_experiment, _as_mission):
        with laboratory() as lab:
            lab.commit({"src/app.sh": "true\n", "gate.sh": _GATE, "both.sh": "sh src/*.sh && cat value.txt\n"})
            run(lab)
            counts.append((lab.out / "broken").read_text().count("\n"))
    words = f"the canary ran {counts[0]} times in {_ATTEMPTS} attempts and {counts[1]} in {_ATTEMPTS} cards; the most"
    return words, max(counts), 1
