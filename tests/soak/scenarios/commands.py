"""Commands on an experiment, with no server."""

import json

from tests.soak import checks
from tests.support.lab import is_alive

SERVICE = "setsid sleep 300 >/dev/null 2>&1 &"  # so that a kill leaves a process to be ended
FINISH = "touch $OUT/worked-{iter}"
PARTS = "echo $((100 - $(ls | grep -c part-)))"


class Experiment:
    """`pawl run`: odd iterations are kept, even ones discarded."""

    victims = {"sqlite": "runner|lane"}
    must_see = ()
    pace = 1  # the most seconds between kills at random
    agent = "echo $(( {iter} % 2 ? 100 - {iter} : 200 )) > value.txt"
    iterations = 2
    baselines = (100,)
    tables = {}

    def __init__(self, rig):
        self.rig = rig
        self.witness = checks.Witness(rig)
        self._pid = None
        self._starts = 0
        rig.experiment(f"{self.agent}; {FINISH}", n=self.iterations, **{"setup": {"command": SERVICE}, **self.tables})

    def advance(self):
        self.rig.arm()
        if self._pid and is_alive(self._pid):
            return False
        self.rig.call()
        if self.has_ended():
            return True
        checks.require(self._starts <= len(self.rig.said("kills")), f"it ended unkilled: {self.rig.said('log')}")
        self._pid = self.rig.start("runner", *self.command())
        self._starts += 1
        return False

    def command(self):
        return ("run", "x")

    def has_ended(self):
        return (self.rig.folder / "state.json").exists() and self.rig.state()["stop_reason"]

    def check(self):
        checks.experiment(self.rig, self.iterations, self.baselines)
        checks.everything_else(self.rig, self.witness)


class Round(Experiment):
    """Two lanes that both win, so that the second is carried onto the first."""

    agent = "touch part-{iter}"
    tables = {"objective": {"command": PARTS}, "iteration": {"parallel": 2}}


class Combination(Experiment):
    """Two gains that are each held, and then proven together. The noise comes from the seed, so pairs share it."""

    agent = "touch part-{iter}"
    tables = {"objective": {"command": "echo $((100 - 4 * $(ls | grep -c part-) + PAWL_SEED % 5))", "max_samples": 3}}
    baselines = [100 + half / 2 for half in range(9)]

    def check(self):
        super().check()
        checks.combinations(self.rig)


class Cache(Experiment):
    """A setup that is stored once and then restored. The gate fails on a copy that isn't whole."""

    victims = {"sqlite": ".*(listing|entry|installed|claim).json|.*setup.stdout"}
    iterations = 1
    tables = {
        "setup": {"command": "mkdir -p deps; touch deps/{1..300}"},
        "setup_cache": {"key_paths": ["score.sh"], "paths": ["deps"]},
        "gate": {"command": "test $(ls deps | wc -l) = 300"},
    }

    def check(self):
        super().check()
        entries = self.rig.home.glob("checkouts/*/setup_cache/*/")
        checks.same("the cache's entries", [len(list(entry.glob("files/tree/deps/*"))) for entry in entries], [300])


class Afterwards(Experiment):
    """A command on a finished experiment whose target has moved. It is given again for as long as it is killed."""

    pace = 0.3
    agent = "touch part-{iter}"
    tables = {"objective": {"command": PARTS}}

    def __init__(self, rig):
        super().__init__(rig)
        rig.call("run", "x")
        self.best = rig.git("rev-parse", "pawl/x")
        self.target = rig.forge.commit("main", {"note.txt": "note\n"})
        self._kills_before = None

    def has_ended(self):
        kills = len(self.rig.said("kills"))
        was_killed = kills != self._kills_before
        self._kills_before = kills
        return not was_killed

    def check_the_receipt(self, name, kept):
        (self.rig.out / "log").rename(self.rig.out / "earlier.log")
        self.rig.call("report", name, "--json")
        said = "\n".join(self.rig.said("log"))
        checks.require("{" in said, f"there is no receipt: {said}")
        receipt = json.loads(said[said.index("{") :])
        checks.same("the receipt's changes", [change["iter"] for change in receipt["kept"]], kept)
        checks.same("the receipt's gain", receipt["headline"]["amount"], len(kept))
        checks.files_parse(self.rig)
        self.rig.call()
        checks.everything_else(self.rig, self.witness)


class Update(Afterwards):
    """`pawl update`."""

    def command(self):
        return ("update", "x")

    def check(self):
        rig = self.rig
        checks.same("the merge's parents", rig.git("rev-parse", "pawl/x^@").split(), [self.best, self.target])
        checks.same("the state's commit", rig.state()["best_commit"], rig.git("rev-parse", "pawl/x"))
        checks.same("the stop", rig.state()["stop_reason"], "max_iterations")
        checks.same("updates that still wait", list(rig.folder.glob("errands/*")), [])
        self.check_the_receipt("x", [1, 2])


class Pick(Afterwards):
    """`pawl pick`, of the second of two changes."""

    def __init__(self, rig):
        super().__init__(rig)
        self.witness = checks.Witness(rig, "pawl/[x]")  # picking again replaces the picked branch

    def command(self):
        return ("pick", "x", "2")

    def check(self):
        rig = self.rig
        checks.same("the first branch", rig.git("rev-parse", "pawl/x"), self.best)
        checks.same("what the pick is on", rig.git("rev-parse", "pawl/x-picked^@"), self.target)
        checks.same("what is picked", rig.git("diff", "--name-only", self.target, "pawl/x-picked"), "part-2")
        self.check_the_receipt("x-picked", [2])
