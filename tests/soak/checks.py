"""What must hold after a recovery. These read the files, git and the database themselves, not through Pawl."""

import json
import time
from collections import Counter

from tests.support.lab import MARKS

_MIRRORED = ("experiment", "event", "attempt", "fanin")
_BOOKKEEPING = {"id", "revision", "cursors", "fan_in_id"}
_FORGET = """
DELETE FROM control_event WHERE mission_id IS NULL
    OR iter IN (SELECT number FROM control_attempt WHERE report NOT LIKE '%keeps dying%');
DELETE FROM control_attempt WHERE experiment_id IS NOT NULL;
DELETE FROM control_fanin WHERE experiment_id IS NOT NULL;
UPDATE control_experiment SET best_score = NULL, iterations_completed = 0, status = 'new';
UPDATE control_attempt SET steps = '[]', step = '', context = '{}' WHERE report NOT LIKE '%keeps dying%';
"""


class BrokenError(Exception):
    pass


def require(holds, complaint):
    if not holds:
        raise BrokenError(complaint)


def same(what, found, expected):
    require(found == expected, f"{what}: {found} is not {expected}")


class Witness:
    """What was there after each kill, and must still be there at the end."""

    def __init__(self, rig, branches="pawl/*"):
        self._rig = rig
        self._branches = branches
        self._tips = set()
        self._journal = ""

    def look(self):
        """Also after a kill: nothing that was kept may ever be taken back."""
        rig, journal = self._rig, self._rig.folder / "iterations.jsonl"
        kept = set(rig.git("rev-list", f"--branches={self._branches}").split())
        same("kept commits that are lost", self._tips - kept, set())
        written = journal.read_text() if journal.exists() else ""
        require(written.startswith(self._journal), "a record was lost or rewritten")
        self._tips, self._journal = kept, written[: written.rfind("\n") + 1]


def experiment(rig, iterations, baselines=(100,)):
    files_parse(rig)
    records, state, events = rig.records(), rig.state(), rig.lines("events.jsonl")
    merged = [record for record in records if record["outcome"] == "merged"]
    stop = (state["stop_reason"], state["iter_in_progress"])
    same(f"the stop ({state['stop_message']})", stop, ("max_iterations", None))
    same("the records' numbers", sorted(record["iter"] for record in records), list(range(1, len(records) + 1)))
    same("the events' numbers", [event["seq"] for event in events], list(range(1, len(events) + 1)))
    same("the outcomes", {record["outcome"] for record in records} - {"merged", "discarded", "killed"}, set())
    same(
        "the branch",
        rig.git("log", "--reverse", f"--format=%H {MARKS}", "main..pawl/x").splitlines(),
        [
            f"{commit} {number} {record['score']:g}"
            for record in merged
            for number, commit in zip(
                record.get("includes", [record["iter"]]), record.get("commits", [record["commit"]]), strict=True
            )
        ],
    )
    best = (merged[-1]["iter"], merged[-1]["score"]) if merged else (0, state["baseline_score"])
    same("the state's best", state["best_iter"], best[0])
    noise = max(baselines) - min(baselines)  # a recovery may measure the best again
    require(abs(state["best_score"] - best[1]) <= noise, f"the state's best scores {state['best_score']}")
    require(state["baseline_score"] in baselines, f"the state's baseline is {state['baseline_score']}")
    counted = sum(record["outcome"] != "killed" and "includes" not in record for record in records)
    counts = (state["iterations_completed"], state["run_iterations_completed"], counted)
    same("the state's counts", counts, (len(records), iterations, iterations))
    for record in records:
        has_worked = (rig.out / f"worked-{record['iter']}").exists()
        require(record["diff_lines"] or not has_worked, f"the agent's work in iteration {record['iter']} is lost")
    rounds = [json.loads(path.read_text()) for path in sorted(rig.folder.glob("round-*.json"))]
    lanes = {lane["iter"]: lane["outcome"] for each in rounds for lane in each["lanes"]}
    same("the rounds' lanes", lanes, {record["iter"]: record["outcome"] for record in records if "round" in record})

    (row,) = rig.rows("experiment")
    keys = ("best_iter", "best_score", "iterations_completed", "current_step")
    same("the experiment's row", [row["status"], *map(row.get, keys)], ["finished", *map(state.get, keys)])
    same(
        "the attempts' rows",
        {row["number"]: (row["outcome"], row["score"], row["commit"] or None) for row in rig.rows("attempt")},
        {record["iter"]: (record["outcome"], record["score"], record["commit"]) for record in records},
    )
    same("the events' rows", len(rig.rows("event")), len(events))
    same("the fan-ins' rows", [row["summary"] for row in rig.rows("fanin")], [each["summary"] for each in rounds])
    same("the branches", _branches(rig), ["main", "pawl/x"])


def combinations(rig):
    records = rig.records()
    held = {record["iter"] for record in records if record.get("evidence", {}).get("finding") == "promising"}
    tried = {number for record in records if record["outcome"] != "killed" for number in record.get("includes", [])}
    same("the held attempts that were tried in a combination", (tried, rig.state()["held"]), (held, []))


def mission(rig, added):
    """`added` has the lines that each commit must add, for all that lands."""
    files_parse(rig)
    same("the missions", [row["status"] for row in rig.rows("mission")], ["completed"])
    (row,), cards = rig.rows("mission"), rig.rows("taskcard")
    branch, folder = f"pawl/mission-{row['id']}", rig.home / f"missions/{row['id']}"
    # PostgreSQL never gives out an id twice, so there a submit that died leaves its branch, with nothing on it.
    left = set(_branches(rig, "--merged=main")) if rig.place != "sqlite" else {"main"}
    same("the branches", set(_branches(rig)) - left, {branch})
    if rig.place == "fleet":
        same("the remote's branch", rig.forge.tip(branch), row["tip"])
    same("the mission's tip", rig.git("rev-parse", branch), row["tip"])
    same("the cards", {card["state"] for card in cards}, {"done"})
    landed = rig.git("rev-list", "--first-parent", f"main..{branch}").split()
    same("what landed", sorted(_lines_added(rig, commit) for commit in landed), sorted(added))
    same("cards' commits that didn't land", {card["commit"] for card in cards} - set(landed), set())
    for card in cards:
        own = "note" if card["merges"] else card["key"]  # a lane or a step adds its name to the key
        same("a card's change", [line for line in _lines_added(rig, card["commit"]) if not line.startswith(own)], [])
    same("the mission's former tips", json.loads(row["course"]).get("former_tips", []), [])
    exported = [json.loads(path.read_text()) for path in sorted(folder.glob("orchestration/attempts/*.json"))]
    require(exported == [json.loads(each["record"]) for each in rig.rows("decision")], "the decisions' files differ")
    for attempt in rig.rows("attempt"):
        require(not attempt["is_open"], f"attempt {attempt['number']} is still open")
        result = rig.worker_home / f"missions/{row['id']}/attempts/{attempt['number']:04}/result.json"
        report = json.loads(result.read_text()) if result.exists() else {"end": "lost", "commit": None}
        same("an attempt's row", (attempt["outcome"], attempt["commit"] or None), (report["end"], report["commit"]))
        if report["commit"]:
            git = rig.forge.git if rig.place == "fleet" else rig.git
            require(git("for-each-ref", "--points-at", report["commit"]), "an attempt's commit has no ref")


def _lines_added(rig, commit):
    lines = rig.git("diff", "--unified=0", f"{commit}^", commit).splitlines()
    return [line[1:] for line in lines if line.startswith("+") and not line.startswith("+++")]


def audited(rig, acknowledged):
    recorded = Counter(row["action"] for row in rig.rows("auditentry"))
    same("acknowledged commands that are lost", Counter(acknowledged) - recorded, Counter())


def files_parse(rig):
    for path in (*rig.folder.rglob("*.json*"), *rig.base.glob("*/missions/**/*.json*")):
        texts = {".json": [path.read_text()], ".jsonl": path.read_text().splitlines()}.get(path.suffix, [])
        try:
            for text in texts:
                json.loads(text)
        except ValueError as error:
            raise BrokenError(f"{path} doesn't parse: {error}") from None


def everything_else(rig, witness):
    witness.look()
    give_up = time.monotonic() + 2  # a runner may be between its last write and its exit
    while (left := rig.processes()) and time.monotonic() < give_up:
        time.sleep(0.05)
    same("processes left", [process.info["cmdline"] for process in left], [])
    same("checkouts still claimed", list(rig.base.glob("*/checkouts/*/*/claim.json")), [])
    in_attempts = [folder for folder in rig.base.glob("*/missions/*/attempts/*/*/") if folder.name != "canary"]
    same("scratch folders left", [*rig.tmp.iterdir(), *rig.base.glob("*/scratch/*"), *in_attempts], [])
    same("git's locks left", list(rig.base.glob("**/*.git/**/*.lock")), [])
    same("the user's checkout", (rig.git("rev-parse", "@"), rig.git("status", "--short", "-uno")), (rig.main, ""))
    logs = [*rig.out.glob("*log"), *rig.base.glob("**/runner.log")]
    same("tracebacks", [text for path in logs if "Traceback" in (text := path.read_text())], [])
    require(rig.database.is_whole(), "the database is damaged")
    if rig.place != "fleet":  # where the files are the worker's
        _rebuilds_alike(rig)


def _rebuilds_alike(rig):
    before = _mirrored(rig)
    rig.database.execute(_FORGET)
    rig.call("rebuild")
    same("what `pawl rebuild` changes", sorted(before ^ _mirrored(rig))[:4], [])


def _mirrored(rig):
    return {
        (table, str(row.get("number") or row.get("seq") or 0), name, str(value))
        for table in _MIRRORED
        for row in (_events(rig) if table == "event" else rig.rows(table))
        for name, value in row.items()
        if name not in _BOOKKEEPING
    }


def _events(rig):
    """A mission numbers its events as they come in, so they are known here by their place in their own attempt."""
    seen = Counter()
    for row in sorted(rig.rows("event"), key=lambda row: row["seq"]):
        seen[row["iter"]] += 1
        yield row | {"seq": (row["iter"], seen[row["iter"]])} if row["mission_id"] else row


def _branches(rig, *options):
    return rig.git("branch", "--format=%(refname:short)", *options).split()
