"""What an attempt on a Node project costs once its setup is cached. It needs npm, and a registry to install from."""

import json
import os
import subprocess
import time
from datetime import datetime
from itertools import pairwise
from statistics import median

from tests.benchmarks.overhead import laboratory

_TOOLS = {"@types/node": "20.19.0", "eslint": "9.28.0", "typescript": "5.8.3", "vitest": "3.2.4"}
_PACKAGE = {
    "name": "sums",
    "private": True,
    "type": "module",
    "scripts": {"test": "tsc && vitest run"},
    "dependencies": {"date-fns": "4.1.0", "lodash": "4.17.21"},
    "devDependencies": _TOOLS,
}
_COMPILER = {"strict": True, "noEmit": True, "skipLibCheck": True, "module": "preserve", "target": "es2022"}
_SOURCE = "import {{ addDays }} from 'date-fns/addDays'\nexport const later = (day: Date) => addDays(day, {n})\n"
_TEST = """\
import {{ expect, test }} from 'vitest'
import {{ later }} from './later{n}'
test('later', () => expect(later(new Date(2020, 0, 1)).getDate()).toBe({n} + 1))
"""
_GATE = "npm test"
_SCORER = "node score.js"
_ROUNDS = 3
_ATTEMPTS = 3


def _commit_project(lab):
    files = {
        "package.json": json.dumps(_PACKAGE),
        "tsconfig.json": json.dumps({"compilerOptions": _COMPILER, "include": ["src"]}),
        "score.js": "import fs from 'node:fs'\nconsole.log(Number(fs.readFileSync('value.txt', 'utf8')))\n",
        ".gitignore": "node_modules/\n",
    }
    for n in range(5):
        files |= {f"src/later{n}.ts": _SOURCE.format(n=n), f"src/later{n}.test.ts": _TEST.format(n=n)}
    lab.commit(files)
    _seconds(lab, "npm install")
    lab.git("add", "package-lock.json")
    lab.git("commit", "-qm", "lock")


def _seconds(lab, command):
    started = time.perf_counter()
    subprocess.run(["bash", "-c", command], cwd=lab.repo, env=lab.env, check=True, capture_output=True)
    return time.perf_counter() - started


def warm_attempt():
    """An attempt is an agent's checkout and a judge's, with one gate and a proven gain. The sides take turns."""
    with laboratory() as lab:
        lab.env = {**os.environ, **lab.env, "HOME": os.environ["HOME"]}  # for the user's settings of npm
        _commit_project(lab)
        lab.experiment(
            "echo -{iter} > value.txt",
            n=_ATTEMPTS + 1,
            setup={"command": "echo >> $OUT/setups; npm ci", "timeout": "10m"},
            setup_cache={"key_paths": ["package-lock.json"], "paths": ["node_modules"]},
            gate={"command": _GATE, "timeout": "10m"},
            objective={"command": _SCORER},
            canary=True,
        )
        alone = []
        attempts = []
        for _ in range(_ROUNDS):
            alone += [_seconds(lab, f"{_GATE} && {_SCORER}") for _ in range(_ATTEMPTS)]
            records = lab.run("--fresh")[-_ATTEMPTS - 1 :]
            assert {record["outcome"] for record in records} == {"merged"}
            starts = [datetime.fromisoformat(record["started_at"]) for record in records]
            attempts += [(later - earlier).total_seconds() for earlier, later in pairwise(starts)]
        assert (lab.out / "setups").read_text() == "\n"
        files = sum(len(names) for _, _, names in os.walk(lab.repo / "node_modules"))
        install = _seconds(lab, "npm ci")
    words = (
        f"{files:,} files in node_modules, npm ci {install:.1f} s; a warm attempt {median(attempts):.2f} s, "
        f"its gate and scorer alone {median(alone):.2f} s; attempt/alone"
    )
    return words, median(attempts) / median(alone), 1.3
