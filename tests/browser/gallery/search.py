"""A search under noise: held attempts, combinations, a tree, guards and notes."""

from contextlib import closing, contextmanager

from tests.browser.gallery import work
from tests.browser.gallery.camera import Shot, unfold
from tests.support.lab import Lab, wait_for
from tests.support.noisy import adding_parts, in_parts
from tests.support.server import Server


@contextmanager
def tour(folder):
    with closing(Lab(folder, work.REPOSITORY)) as lab:
        in_parts(lab, noise=5)
        lab.commit({"memory.txt": "100\n"})
        steps = (
            f"echo -2.5 > parts/1; echo '{work.TEXT}' >> $PAWL_NOTES",
            "echo 12 > parts/2",
            "echo -20 > parts/3",
            "echo -2.2 > parts/4",
            "echo -30 > parts/5; echo 180 > memory.txt",
            "echo -2.4 > parts/6",
            "echo 9 > parts/7",
            "echo 1 > parts/8",
            "echo -2 > parts/9",
            "echo > $OUT/paused; until test -e $OUT/go; do sleep .1; done; echo -2.3 > parts/10",
        )
        memory = {"name": "memory", "direction": "min", "tolerance": "5%", "command": "cat memory*"}
        objective = {"max_samples": 60}
        lab.experiment(adding_parts(*steps), n=20, iteration={"search": "tree"}, guards=[memory], objective=objective)
        server = Server(lab)
        yield server, _shots(lab, server)


def _shots(lab, server):
    server.until(status="new")
    server.post("experiments/1/start")
    wait_for((lab.out / "paused").exists, 300)
    server.post("experiments/1/pause")
    (lab.out / "go").touch()
    wait_for(lambda: server.get("experiments/1")["status"] == "paused", 120)
    attempts = server.get("attempts?experiment=1")["items"]
    held = server.get("experiments/1")["held"]
    server.post("experiments/1/build-on", {"number": 2}, code=202)

    page = "/experiments/1/"
    yield Shot("experiment", page)
    yield Shot("experiment-viewer", page, who="viewer")
    yield Shot("experiment-notes", page, lambda page: page.get_by_role("button", name="Edit the notes").click())
    yield Shot("experiment-new", "/experiments/new/", unfold)
    states = {
        "held": lambda each: each["number"] in held,
        "kept": lambda each: each["kept_in"],
        "combination": lambda each: each["includes"],
        "guard": lambda each: each["evidence"].get("finding") == "guard",
        "step": lambda each: each["parent_iter"],
    }
    for state, holds in states.items():
        yield Shot(f"attempt-{state}", f"/attempts/{next(filter(holds, attempts))['id']}/?tab=step")
