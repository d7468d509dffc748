"""Run by .ci/wheel with the Python of a clean install, so it uses the standard library alone."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

PAWL = Path(sys.executable).with_name("pawl")
PAGES = ["/", "/experiments/1/", "/attempts/1/", "/settings/system/", "/admin/", "/api/v1/docs"]


def visit(link):
    browser, origin = build_opener(ProxyHandler({}), HTTPCookieProcessor()), link.partition("/sign-in/")[0]

    def get(path):
        with browser.open(origin + path, timeout=60) as reply:
            assert "/sign-in/" not in reply.url, f"{path} asks for a sign-in"
            return reply.read().decode(errors="replace")

    get(link.removeprefix(origin))
    give_up = time.monotonic() + 300
    while (experiment := json.loads(get("/api/v1/experiments/1")))["best_iter"] in (None, 0):
        assert experiment["status"] == "running", experiment
        assert time.monotonic() < give_up, "the demo kept no change"
        time.sleep(0.5)
    files = {path for page in PAGES for path in re.findall(r'"(/static/[^"]+)"', get(page))}
    assert {"/static/pawl.css", "/static/admin/css/base.css"} <= files, files
    assert all(map(get, files))


def greet_mcp(options):
    client = {"name": "installed", "version": "1"}
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    with subprocess.Popen([PAWL, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as server:
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting}
        print(json.dumps(request), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "pawl"
    assert server.returncode == 0


def main(home):
    options = {"cwd": home, "env": os.environ | {"PAWL_HOME": home}, "text": True}
    assert "pawl init" in subprocess.check_output([PAWL, "llms"], **options)
    greet_mcp(options)
    with subprocess.Popen([PAWL, "demo", "--no-browser", "--port=0"], stdout=subprocess.PIPE, **options) as server:
        try:
            visit(next(line.strip() for line in server.stdout if line.startswith("http://")))
        finally:
            server.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(folder)
