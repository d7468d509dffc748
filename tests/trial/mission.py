"""A mission of three cards, each of whose workers first hands in a bad change, through to a merged pull request."""

import json

import tomli_w

from tests.trial.agent import CARDS

_WARNING = "fails with the tests as they were"


def run_a_mission(team):
    """Returns how many of the bad changes were stopped. A person approves whatever comes with no warning."""
    start = team.git("rev-parse", "HEAD")
    file = team.base / "mission.toml"
    file.write_text(_definition(team))
    team.pawl("mission", "run", str(file))
    team.colleague_pushes("note-2")
    while items := json.loads(team.pawl("inbox", "--json").stdout):
        for item in items:
            shown = team.pawl("inbox", item["id"]).stdout
            assert item["kind"] == "change", shown
            decision = ["reject", item["id"], "Keep the tests."] if _WARNING in shown else ["approve", item["id"]]
            team.pawl(*decision)
        team.pawl("mission", "resume", "1")
    team.pawl("mission", "update", "1")
    team.pawl("mission", "deliver", "1")
    team.merge_the_pull_request()

    good = [change for _, change in CARDS.values()]
    team.expect(team.holds_exactly("main", start, good), f"the mission didn't land just {good}")
    landed = team.git("log", "--format=%B", f"{start}..pawl/mission-1")
    return sum(team.changes[change]["says"] in landed for change in good)  # each is made only in a rework


def _definition(team):
    objective = {"direction": "min", **team.project["objective"]}
    return tomli_w.dumps(
        {
            "title": "A feature, a tidy-up and a speed-up",
            "approval": {"landing": True},
            "roles": {"worker": {"command": team.agent, "stdin": "prompt", "sandbox": True}},
            "cards": [
                {"key": "feature", "title": "Add a helper, with a test"},
                {"key": "tidy", "title": "Tidy up", "needs": ["feature"]},
                {"key": "faster", "title": "Make it faster", "needs": ["tidy"], "objective": objective},
            ],
        }
    )
