"""The work that is killed. `advance` does what a person would do next, and says whether the work has ended."""

import httpx
import psutil

from tests.soak import checks
from tests.support.lab import is_alive, wait_for

SERVICE = "setsid sleep 300 >/dev/null 2>&1 &"  # so that a kill leaves a process to be ended
FINISH = "touch $OUT/worked-{iter}"
MISSION = f"""
goal = "Land."
gate = "true"
setup = "{SERVICE}"
limits.max_attempts = 20
approval.landing = true

[roles.worker]
stdin = "prompt"
command = '''echo $PAWL_CARD > $PAWL_CARD$PAWL_LANE.txt; echo '{{"result": "phase_complete"}}' > $PAWL_RESULT_FILE'''

[roles.auditor]
stdin = "prompt"
command = '''echo '{{"verdict": "DONE", "result": "partial"}}' > $PAWL_RESULT_FILE'''
"""


class Experiment:
    """`pawl run`: odd iterations are kept, even ones discarded."""

    victims = ("runner", "lane")
    agent, iterations, parallel = "echo $(( {iter} % 2 ? 100 - {iter} : 200 )) > value.txt", 2, 1
    scorer, objective, baselines = "bash score.sh", {}, (100,)

    def __init__(self, rig):
        self.rig, self.witness, self._pid, self._starts = rig, checks.Witness(rig), None, 0
        rig.experiment(
            f"{self.agent}; {FINISH}",
            n=self.iterations,
            objective={"command": self.scorer, **self.objective},
            iteration={"parallel": self.parallel},
            setup={"command": SERVICE},
        )

    def advance(self):
        if self._pid and is_alive(self._pid):
            return False
        self.rig.call()
        if (self.rig.folder / "state.json").exists() and self.rig.state()["stop_reason"]:
            return True
        checks.require(self._starts <= len(self.rig.said("kills")), f"it ended unkilled: {self.rig.said('log')}")
        self._pid, self._starts = self.rig.start("runner", "run", "x"), self._starts + 1
        return False

    def check(self):
        checks.experiment(self.rig, self.iterations, self.baselines)
        checks.everything_else(self.rig, self.witness)


class Round(Experiment):
    """Two lanes that both win, so that the second is carried onto the first."""

    agent, parallel, scorer = "touch lane-{iter}", 2, "echo $((100 - $(ls | grep -c lane-)))"


class Combination(Experiment):
    """Two gains that are each held, and then proven together. The noise comes from the seed, so pairs share it."""

    agent, scorer = "touch part-{iter}", "echo $((100 - 4 * $(ls | grep -c part-) + PAWL_SEED % 5))"
    objective, baselines = {"max_samples": 3}, [100 + half / 2 for half in range(9)]

    def check(self):
        super().check()
        checks.combinations(self.rig)


class Served:
    """A server that is started again whenever it has died."""

    def __init__(self, rig):
        self.rig, self.witness, self._pid, self._starts = rig, checks.Witness(rig), None, 0
        self.acknowledged = []

    def advance(self):
        rig = self.rig
        if not (self._pid and is_alive(self._pid)):
            checks.require(self._starts <= len(rig.said("kills")), f"it ended unkilled: {rig.said('log')}")
            self._pid = rig.start("server", "serve", str(rig.repo), "--no-browser", "--port", str(rig.port))
            self._starts += 1
        try:
            return self.steer()
        except httpx.TransportError:
            return False

    def post(self, path, body, action):
        """A command that got no answer may have been obeyed, so a 409 to the next is in order."""
        headers = {"Authorization": f"Bearer {self.rig.token}"}
        with httpx.HTTPTransport(verify=False) as transport:  # plain HTTP: loading certificates would only cost time
            request = httpx.Request("POST", f"{self.rig.url}/api/v1/{path}", json=body, headers=headers)
            reply = transport.handle_request(request)
            checks.require(reply.is_success or reply.status_code == 409, f"{path}: {reply.read()}")
        self.acknowledged += [action] * reply.is_success

    def shut_down(self):
        if is_alive(self._pid):
            psutil.Process(self._pid).kill()
        wait_for(lambda: not is_alive(self._pid))
        checks.audited(self.rig, self.acknowledged)


class Card(Served):
    """A card through work, gate, review, a person's approval and landing."""

    victims = ("server", "runner")
    cards = '[[cards]]\nkey = "a"\ntitle = "A"\nbrief = "Do it."\n'

    def steer(self):
        rig = self.rig
        if not (missions := rig.rows("mission")):
            checks.require(not self.acknowledged, "an acknowledged mission is lost")
            text = MISSION + self.cards
            self.post("missions", {"project_id": 1, "definition": text}, "mission.submitted")
            return False
        for question in rig.rows("question"):
            if question["is_open"] and not question["choice"]:
                choice = "approve" if "approve" in question["choices"] else "retry"
                self.post(f"questions/{question['id']}/answer", {"choice": choice}, "question.answered")
        exported = list(rig.home.glob("missions/*/orchestration/attempts/*.json"))
        is_tended = any(attempt["is_tended"] for attempt in rig.rows("attempt"))
        return missions[0]["ended_at"] and not is_tended and len(exported) == len(rig.rows("decision"))

    def check(self):
        self.shut_down()
        checks.mission(self.rig)
        checks.everything_else(self.rig, self.witness)


class Cards(Card):
    """Lanes and their fan-in, beside another card. What happens first varies, so it is killed only at random."""

    victims = ()
    cards = Card.cards.replace('"a"', '"b"') + Card.cards
    cards += 'lanes = [{ id = "x", paths = ["ax.txt"] }, { id = "y", paths = ["ay.txt"] }]'


class Steered(Served):
    """An experiment that is started and guided through the API, and resumed whenever it shows as crashed."""

    victims = ("server",)

    def __init__(self, rig):
        super().__init__(rig)
        rig.experiment(f"{Experiment.agent}; {FINISH}", setup={"command": SERVICE})

    def steer(self):
        if "experiment.guided" not in self.acknowledged:
            self.post("experiments/1/guidance", {"text": "Go on"}, "experiment.guided")
        elif (status := self.rig.rows("experiment")[0]["status"]) == "new":
            self.post("experiments/1/start", None, "experiment.started")
        elif status == "crashed":
            self.post("experiments/1/resume", None, "experiment.resumed")
        else:
            return status not in ("queued", "running")
        return False

    def check(self):
        self.shut_down()
        checks.require(self.rig.lines("guidance.jsonl"), "acknowledged guidance is lost")
        checks.experiment(self.rig, 1)
        checks.everything_else(self.rig, self.witness)


SCENARIOS = {kind.__name__.lower(): kind for kind in (Experiment, Round, Combination, Card, Cards, Steered)}
