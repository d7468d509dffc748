"""A class's name says which one is meant."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_two_classes_share_a_name():
    files_by_name = defaultdict(list)
    for path in (*ROOT.glob("runs/**/*.py"), *ROOT.glob("control/**/*.py")):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ClassDef) and "migrations" not in path.parts:
                files_by_name[node.name].append(str(path.relative_to(ROOT)))
    assert len(files_by_name) > 100
    assert {name: files for name, files in files_by_name.items() if len(files) > 1} == {}
