"""Run the manual's examples as a reader would: python -m tests.manual [--show] [PAGE...]

A page's `sh` blocks run in order, in one shell that stops at the first failure.
"""

import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.forge import Forge
from tests.support.lab import PAWL, Lab

ROOT = Path(__file__).parents[2]
PAGES = {
    path.stem: path for path in (ROOT / "README.md", ROOT / "docs/tutorial.md", *sorted(ROOT.glob("docs/how-to/*.md")))
}
_IN_A_CLONE = ("README", "extend")
_OF_THE_OUTER_MAKE = ("ARGS", "MAKEFLAGS")  # which would reach a page's own `make`
_SERVES = re.compile(r"^(pawl serve \.|make demo)(?! --)", re.MULTILINE)
# A reader ends a server with Ctrl-C, once it is up.
_UNTIL_UP = """until_up() {
  set -m; "$@" > $OUT/served 2>&1 & set +m
  until grep "Pawl is up" $OUT/served; do kill -0 $! || { cat $OUT/served; exit 1; }; sleep 1; done
  kill -- -$!; wait $! || true
}
"""


def run(name, base):
    """Returns the exit code, and all that was printed."""
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", PAGES[name].read_text())
    assert blocks, f"{name} has no example"
    script = _UNTIL_UP + _SERVES.sub(r"until_up \1", "".join(blocks))
    with ExitStack() as stack:
        lab = stack.enter_context(closing(Lab(base)))
        (base / "bin").mkdir()
        (base / "bin/pawl").symlink_to(PAWL)
        inherited = {key: value for key, value in os.environ.items() if key not in _OF_THE_OUTER_MAKE}
        lab.env = inherited | lab.env | {"PATH": f"{base}/bin:{os.environ['PATH']}"}
        lab.git("config", "--global", "user.name", "dev")
        lab.git("config", "--global", "user.email", "dev@example.invalid")
        folder = base / "start"
        if name in _IN_A_CLONE:
            lab.git("clone", "-q", str(ROOT), str(folder))
        elif name == "issues-overnight":
            stack.enter_context(closing(Forge(lab))).add_issue("Look into the slow start", labels=["pawl"])
            folder = lab.repo
        else:
            folder.mkdir()
        with (base / "said").open("w") as said:
            done = subprocess.run(
                ["bash", "-exc", script], cwd=folder, env=lab.env, stdout=said, stderr=said, timeout=1200
            )
    return done.returncode, (base / "said").read_text()


def main():
    failed = False
    for name in [word for word in sys.argv[1:] if word != "--show"] or PAGES:
        began = time.monotonic()
        with TemporaryDirectory(prefix="pawl-manual-") as scratch:
            code, said = run(name, Path(scratch))
        if code or "--show" in sys.argv:
            print(said)
        print(f"{'FAILED' if code else 'ok'} {name}, in {time.monotonic() - began:.0f} s", flush=True)
        failed |= bool(code)
    return failed


if __name__ == "__main__":
    sys.exit(main())
