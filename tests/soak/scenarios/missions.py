"""Missions, each taken to its end by a person who approves what lands and retries what is asked."""

from tests.soak import checks
from tests.soak.scenarios.commands import SERVICE
from tests.soak.scenarios.served import Scheduled, Served

MISSION = f"""
goal = "Land."
gate = "true"
setup = "{SERVICE}"
limits.max_attempts = 20

[roles.worker]
stdin = "prompt"
command = '''
echo $PAWL_CARD$PAWL_LANE$PAWL_STEP > $PAWL_CARD$PAWL_LANE$PAWL_STEP.txt
echo '{{"result": "phase_complete"}}' > $PAWL_RESULT_FILE'''

[[cards]]
key = "a"
title = "A"
"""
REVIEWED = """
[approval]
landing = true

[roles.auditor]
stdin = "prompt"
command = '''echo '{"verdict": "DONE", "result": "partial"}' > $PAWL_RESULT_FILE'''
"""


class Card(Served):
    """A card through work, gate, review, a person's approval and landing."""

    victims = {"sqlite": "server|runner", "postgresql": "server", "fleet": "server|worker|runner.*(push|update-ref)"}
    must_see = ("after commit to",)
    definition = MISSION + REVIEWED
    added = [["a"]]

    def steer(self):
        if missions := self.rig.rows("mission"):
            return self.see_through(missions[0])
        checks.require(not self.acknowledged, "an acknowledged mission is lost")
        if project := self.project_id():
            self.post("missions", {"project_id": project, "definition": self.definition}, "mission.submitted")
        return False

    def see_through(self, mission):
        rig = self.rig
        for question in rig.rows("question"):
            if question["is_open"] and not question["choice"]:
                self.answer(question)
        exported = list(rig.home.glob("missions/*/orchestration/attempts/*.json"))
        is_tended = any(attempt["is_tended"] for attempt in rig.rows("attempt"))
        return mission["ended_at"] and not is_tended and len(exported) == len(rig.rows("decision"))

    def answer(self, question):
        choice = "approve" if "approve" in question["choices"] else "retry"
        self.post(f"questions/{question['id']}/answer", {"choice": choice}, "question.answered")

    def check(self):
        self.shut_down()
        checks.mission(self.rig, self.added)
        checks.everything_else(self.rig, self.witness)


class Cards(Card):
    """Lanes and their fan-in, beside another card. What happens first varies, so it is killed only at random."""

    victims = {"sqlite": None, "postgresql": None, "fleet": None}
    lanes = 'lanes = [{ id = "x", paths = ["ax.txt"] }, { id = "y", paths = ["ay.txt"] }]'
    definition = f'{MISSION}{lanes}\n[[cards]]\nkey = "b"\ntitle = "B"\n{REVIEWED}'
    added = [["ax", "ay"], ["b"]]


class Steps(Card):
    """A card of two steps, which lands as two commits."""

    victims = {"sqlite": "server|runner.*(update-ref|result.json)", "postgresql": None, "fleet": None}
    definition = MISSION + 'steps = [{ key = "x", brief = "X" }, { key = "y", brief = "Y" }]'
    added = [["ax"], ["ay"]]


class Merge(Card):
    """A completed mission that is updated from a target which has moved."""

    victims = {"sqlite": "server|runner", "postgresql": None, "fleet": None}
    definition = MISSION
    added = [["a"], ["note"]]
    is_armed_at_once = False

    def see_through(self, mission):
        rig = self.rig
        if not rig.is_armed:
            if super().see_through(mission):
                self.target = rig.forge.commit("main", {"note.txt": "note\n"})
                rig.arm()
        elif len(rig.rows("taskcard")) == 1:
            checks.require("mission.update_requested" not in self.acknowledged, "an acknowledged update is lost")
            self.post(f"missions/{mission['id']}/update", None, "mission.update_requested")
        else:
            return super().see_through(rig.rows("mission")[0])
        return False

    def check(self):
        super().check()
        checks.same("what is merged", self.rig.git("rev-parse", f"{self.rig.rows('mission')[0]['tip']}^2"), self.target)


class Delivery(Card):
    """From a card's approval to the pull request that its mission asks for."""

    victims = {"sqlite": "server", "postgresql": "server", "fleet": "server"}
    must_see = ("after create",)
    definition = f"pull_request = true\n{MISSION}\n[approval]\nlanding = true"
    is_armed_at_once = False

    def answer(self, question):
        self.rig.arm()
        super().answer(question)

    def see_through(self, mission):
        return super().see_through(mission) and mission["delivery_state"] == "complete"

    def check(self):
        super().check()
        forge = self.rig.forge
        (mission,) = self.rig.rows("mission")
        checks.same("the pull requests", [pull.url for pull in forge.pulls], [mission["pull_request"]])
        checks.same("what is delivered", forge.head_of(forge.pulls[0]), mission["tip"])


class Schedule(Card):
    """A mission that a schedule submits."""

    firing = "server.*(scheduledwork|update-ref|commit to control_mission)"
    victims = {"sqlite": firing, "postgresql": firing, "fleet": None}
    must_see = ("scheduledwork",)
    is_armed_at_once = False

    def __init__(self, rig):
        super().__init__(rig)
        rig.write({"nightly.toml": MISSION})
        self.schedule = Scheduled(rig, 'mission = "nightly.toml"')

    def steer(self):
        if not self.schedule.has_fired():
            return False
        missions = self.rig.rows("mission")
        checks.require(missions, f"it fired, and there is no mission: {self.rig.rows('scheduledwork')}")
        return self.see_through(missions[0])

    def check(self):
        super().check()
        self.schedule.check()
