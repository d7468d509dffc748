"""How the cost of taking in a mission grows with its size. It is CPU time, which other work hardly moves."""

from itertools import count
from pathlib import Path
from statistics import median

from tests.benchmarks.overhead import laboratory
from tests.support.missions import card, definition
from tests.support.server import Server

_REPEATS = 5
_NAMES = count()  # no two missions share a pattern, so that no cache flatters the small ones


def cpu_seconds(pid):
    """Of all the process's threads, to the nanosecond."""
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def cost_ms(server, cards):
    """The server's time for a submission, which includes every decision that the captain can take at once."""
    text = definition(cards=cards)
    before = cpu_seconds(server.process.pid)
    mission = server.post("missions", {"project_id": 1, "definition": text}, code=201)
    cost = cpu_seconds(server.process.pid) - before
    assert mission["next_step"] in ("await_operator", "await_fan_in")
    server.post(f"missions/{mission['id']}/cancel")
    return cost * 1000


def growth(what, cards_of_size, sizes):
    with laboratory() as lab:
        server = Server(lab)
        cost_ms(server, cards_of_size(sizes[0]))  # which pays for the imports
        runs = [[cost_ms(server, cards_of_size(size)) for size in sizes] for _ in range(_REPEATS)]
    costs = [median(column) for column in zip(*runs, strict=True)]
    figures = ", ".join(f"{cost:.0f} for {size:,}" for cost, size in zip(costs, sizes, strict=True))
    return f"ms of CPU by {what}: {figures}; the larger step", max(costs[1] / costs[0], costs[2] / costs[1]), 12


def outside_cards():
    def cards(size):
        return [card(f"c{number}", executor="external") for number in range(size)]

    return growth("outside cards", cards, (16, 160, 1600))


def lane_paths():
    def lane(name, size):
        shapes = ("src/{}.py", "lib/{}/**", "src/**/*_{}.py", "docs/{}/")
        return {"id": name, "paths": [shapes[number % 4].format(f"{name}{next(_NAMES)}") for number in range(size)]}

    def cards(size):  # with a label that no worker has, so that nothing runs
        return [card("a", lanes=[lane("x", size), lane("y", size)], labels=["none"])]

    return growth("the paths of each of two lanes", cards, (20, 200, 2000))
