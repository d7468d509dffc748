"""What docs/interfaces.md promises new programs."""

import pkgutil
import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "docs/interfaces.md").read_text()


def test_every_declared_python_name_is_defined_where_the_page_says():
    names = re.findall(r"(?m)^\| `(runs\.[\w.]+)` \|", PAGE)
    found = [pkgutil.resolve_name(name) for name in names]
    assert len(names) >= 6
    assert [f"{each.__module__}.{each.__name__}" for each in found] == names


def test_the_pages_example_runs(lab):
    lab.experiment()
    lab.run()
    (example,) = re.findall(r"(?s)```python\n(.*?)```", PAGE)
    done = subprocess.run([sys.executable, "-c", example], cwd=lab.repo, env=lab.env, capture_output=True, text=True)
    assert done.stdout == "x finished\n[1]\n", done.stderr
