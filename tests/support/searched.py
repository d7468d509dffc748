"""A search's records, written by hand, for the tests of what shows them."""

import json

AT = "2026-01-01T00:00:00Z"
PROMISING = {"finding": "promising", "gain": {"value": 2, "low": -1, "high": 5}}


def record(number, outcome="discarded", **fields):
    return {"iter": number, "started_at": AT, "ended_at": AT, "outcome": outcome, "diff_lines": 7, **fields}


# 1 and 3 were held and then kept in 4. 5 built on 2. 6 is held, and its retest 7 was cut short. 8 and 9 are unusable.
NIGHT = [
    record(1, evidence=PROMISING, summary="<b>Cache</b> the rows"),
    record(2, notes="no gain"),
    record(3, evidence=PROMISING),
    record(4, "merged", includes=[1, 3], notes="attempts 1 and 3 together: improved"),
    record(5, "merged", parent_iter=2, evidence={"implausible": True}),
    record(6, evidence=PROMISING),
    record(7, "killed", includes=[6]),
    record(8, "denied"),
    record(9, "noop", diff_lines=0),
]


def _with_real_commits(lab):
    """Otherwise its kept changes would read as dropped."""
    lab.git("switch", "-qC", "pawl/x")
    made = {number: {"commit": lab.commit({f"change-{number}": "\n"})} for number in (4, 5)}
    lab.git("switch", "-q", "main")
    return [each | made.get(each["iter"], {}) for each in NIGHT]


def write_run(lab, records=NIGHT, **state):
    """Leave the lab's experiment as a run with these records would."""
    committed = _with_real_commits(lab) if records is NIGHT else records
    (lab.folder / "iterations.jsonl").write_text("".join(json.dumps(each) + "\n" for each in committed))
    for each in records[:100]:
        (lab.folder / f"iter-{each['iter']:04}").mkdir(exist_ok=True)
    whole = {
        "experiment": "x",
        "branch": "pawl/x",
        "base_commit": lab.git("rev-parse", "main"),
        "started_at": AT,
        "deadline": AT,
        "iterations_completed": len(records),
        "run_iterations_completed": sum("includes" not in each for each in records),
        "stop_reason": "deadline",
        "held": [6] if records is NIGHT else [],
    }
    (lab.folder / "state.json").write_text(json.dumps(whole | state))
