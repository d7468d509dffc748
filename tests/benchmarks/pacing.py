"""What the pacing proxy adds to a request: a real agent's, through its runner, the pacer and the database."""

import json
import os
import sys
from contextlib import closing

from tests.benchmarks.overhead import laboratory
from tests.support.fleet import Fleet
from tests.support.lab import wait_for
from tests.support.pacing import Endpoint, route, submit
from tests.support.server import Server

_REQUESTS = 300
# The two ways take turns. Each request is as large as a conversation of 25,000 tokens.
_AGENT = f"""\
import json, os, statistics, time, urllib.request

times = {{"DIRECT": [], "ANTHROPIC_BASE_URL": []}}
for _ in range({_REQUESTS}):
    for way, taken in times.items():
        started = time.perf_counter()
        assert urllib.request.urlopen(os.environ[way] + "/v1/messages", b"x" * 100_000).read() == b"ok"
        taken.append(1000 * (time.perf_counter() - started))
print(json.dumps([statistics.median(taken) for taken in times.values()]))
"""


def on_sqlite():
    with laboratory() as lab:
        return _added(lab, Server(lab))


def on_postgresql():
    with laboratory() as lab, closing(Fleet(lab)) as fleet:
        fleet.join("one")
        return _added(lab, fleet.server)


def _added(lab, server):
    (lab.out / "agent.py").write_text(_AGENT)
    command = f"{sys.executable} $OUT/agent.py > $OUT/partial && mv $OUT/partial $OUT/medians; sleep 600"
    with Endpoint() as model:
        paced = route(command, model.url, requests_per_minute=1000, requests_at_once=1)
        paced["agent"]["env"]["DIRECT"] = model.url
        server.post("routes", paced)
        submit(server)
        wait_for((lab.out / "medians").exists, 300)
    direct, proxied = json.loads((lab.out / "medians").read_text())
    words = (
        f"medians of {_REQUESTS} requests, {direct:.1f} ms direct and {proxied:.1f} ms paced, "
        f"at a load of {os.getloadavg()[0]:.1f}; ms added"
    )
    return words, proxied - direct, 20
