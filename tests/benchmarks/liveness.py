"""How soon the dashboard knows that a runner has died."""

import time

from tests.benchmarks.overhead import laboratory
from tests.support.server import Server


def crash_shown():
    with laboratory() as lab:
        lab.experiment("sleep 300")
        server, delays = Server(lab), []
        for number in range(1, 6):
            runner = lab.spawn("run", "x")
            server.until(status="running", current_step="InvokeAgent", iter_in_progress=number)
            runner.kill()
            killed = time.perf_counter()
            server.until(status="crashed")
            delays.append(time.perf_counter() - killed)
    return "seconds from kill -9 of a runner to crashed in the API, the worst of 5", max(delays), 5
