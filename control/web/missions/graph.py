"""Laying out the cards' dependencies, from left to right."""

from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from statistics import fmean

from control.models import TaskCard
from control.models.step_progress import with_remainders

MOST = 150
_WIDTH, _HEIGHT, _COLUMN, _ROW = 170, 30, 214, 40


@dataclass(frozen=True)
class Node:
    card: TaskCard
    x: int
    y: int


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    edges: list[str]  # SVG paths
    width: int
    height: int


def lay_out(cards: list[TaskCard]) -> Graph:
    remainders = {card.key: card.remainder for card in cards}
    needs = {card.key: with_remainders(card.key, card.needs.split(), remainders.get) for card in cards}
    depth: dict[str, int] = {}
    for key in TopologicalSorter(needs).static_order():
        depth[key] = max((depth[need] + 1 for need in needs[key]), default=0)
    columns = defaultdict(list)
    for card in cards:
        columns[depth[card.key]].append(card)
    nodes: dict[str, Node] = {}
    for column in sorted(columns):
        beside_its_needs = sorted(columns[column], key=lambda card: fmean([nodes[n].y for n in needs[card.key]] or [0]))
        nodes |= {
            card.key: Node(card, 1 + column * _COLUMN, 1 + row * _ROW) for row, card in enumerate(beside_its_needs)
        }
    edges = [_curve(nodes[need], node) for key, node in nodes.items() for need in needs[key]]
    rows = max(map(len, columns.values()), default=1)
    return Graph(
        list(nodes.values()), edges, (len(columns) - 1) * _COLUMN + _WIDTH + 2, (rows - 1) * _ROW + _HEIGHT + 2
    )


def _curve(start: Node, end: Node) -> str:
    x, y, to_x, to_y = start.x + _WIDTH, start.y + _HEIGHT // 2, end.x, end.y + _HEIGHT // 2
    return f"M{x} {y}C{x + 26} {y} {to_x - 26} {to_y} {to_x} {to_y}m-6 -4l6 4l-6 4"
