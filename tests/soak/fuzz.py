"""Schemathesis against a server of its own, which has no worker: python -m tests.soak.fuzz ST [ST'S OPTIONS...]"""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.lab import Lab
from tests.support.missions import card, definition
from tests.support.server import Server

# What would start an experiment, reach an address, take a path of this machine, or sign the fuzzer out.
_LEFT_OUT = (
    "POST .*/experiments/{pk}/(start|resume|verify|watch)$",
    "POST .*/(deliver|projects)$",
    "(POST|PATCH) .*/notifications/",
    "DELETE .*/tokens/",
    "PATCH .*/users/",
)


def main(program, *options):
    with TemporaryDirectory(prefix="pawl-fuzz-") as scratch, closing(Lab(Path(scratch))) as lab:
        lab.experiment(n=2)
        lab.run()
        lab.env["PAWL_DATABASE_URL"] = os.environ.get("PAWL_TEST_DATABASE_URL", "")
        server = Server(lab, "serve", "--no-worker")
        for cards in ([card("a", executor="external")], [card("a")], []):
            server.post("missions", {"project_id": 1, "definition": definition(cards=cards, planner="true")}, code=201)
        arguments = [
            *("run", f"{server.url}/api/v1/openapi.json", "--header", f"Authorization: Bearer {server.token}"),
            *("--checks=not_a_server_error", "--phases=fuzzing", "--max-redirects=0", "--warnings=off"),
            *("--suppress-health-check=all", f"--exclude-name-regex={'|'.join(_LEFT_OUT)}"),
        ]
        code = subprocess.run([Path(program).absolute(), *arguments, *options], cwd=scratch, env=lab.env).returncode
        log = server.log.read_text()
        print(log[log.index("Traceback") :] if "Traceback" in log else "The server logged no traceback.")
        return code or "Traceback" in log


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
