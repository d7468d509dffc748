"""A real server under viewers, under runners, and at rest."""

import asyncio
import bisect
import json
import re
import shutil
import socket
import subprocess
import time
from contextlib import closing
from statistics import median, quantiles
from threading import Thread

import psutil
from websockets.asyncio.client import connect

from runs.attempt.events import Step
from runs.experiment.commands import take_lock
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.records.writer import RunWriter
from runs.files import documents
from tests.benchmarks.overhead import laboratory
from tests.support.lab import PAWL, wait_for
from tests.support.server import Server

RATE, SECONDS = 50, 12
STEPS = [Step.RUN_SETUP, Step.INVOKE_AGENT, Step.CAPTURE_DIFF, Step.SCORE]


def write_events(folder, written):
    """Through the runner's own ledger: steps and numbered notes in turn, which the page shows."""
    ledger = RunWriter(folder, documents.load(folder.state, State), lambda event: None)
    ledger.allocate()
    started = time.monotonic()
    for number in range(RATE * SECONDS):
        time.sleep(max(started + number / RATE - time.monotonic(), 0))
        if number % 2:
            written.append(time.monotonic())
            ledger.note(f"mark-{len(written)}.")
        else:
            ledger.step(STEPS[number // 2 % len(STEPS)])


async def watch(server, folder, viewers):
    url, headers = f"ws://127.0.0.1:{server.port}/ws/experiments/1/", {"Authorization": f"Bearer {server.token}"}
    options = {
        "additional_headers": headers,
        "proxy": None,
        "ping_interval": None,
        "open_timeout": 120,
        "close_timeout": 0,
    }
    sockets = [await connect(url, **options) for _ in range(viewers)]
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    narrow.connect(("127.0.0.1", server.port))
    stalled = await connect(url, sock=narrow, **options)
    stalled.transport.pause_reading()

    async def read(websocket):
        seen = []
        while not seen or seen[-1][0] < RATE * SECONDS // 2:
            if found := re.search(rb"mark-(\d+)\.", await websocket.recv(decode=False)):  # the newest comes first
                seen.append((int(found[1]), time.monotonic()))
        return seen

    written = []
    Thread(target=write_events, args=[folder, written]).start()
    histories = await asyncio.wait_for(asyncio.gather(*map(read, sockets)), SECONDS + 60)
    return [seen[bisect.bisect_left(seen, (n,))][1] - at for seen in histories for n, at in enumerate(written, 1)]


def live(viewers, limit):
    """A note is delivered when a viewer has the page as it was at that note, or later."""
    with laboratory() as lab:
        lab.experiment(n=20)
        lab.run()
        server, folder = Server(lab), Folder(lab.repo, "x")
        with take_lock(folder):
            delays = asyncio.run(watch(server, folder, viewers))
        assert server.get("experiments/1/events?limit=1")["count"] == len(lab.lines("events.jsonl"))
    words = f"{viewers} viewers and a stalled one, {RATE} events a second: median {median(delays) * 1000:.0f} ms; p99"
    return words, quantiles(delays, n=100)[98] * 1000, limit


def hundred_viewers():
    return live(100, 150)


def five_hundred_viewers():
    return live(500, 500)


def fifty_runners():
    with laboratory() as lab:
        barrier = 'touch "$OUT/$$"; until test "$(ls $OUT | wc -l)" -ge 50; do sleep .5; done'
        for number in range(50):
            lab.experiment(f"{barrier}; echo -{{iter}} > value.txt", n=3, name=f"x{number}")
        server = Server(lab)
        for pk in range(1, 51):
            server.post(f"experiments/{pk}/start")
        wait_for(lambda: server.get("experiments?status=finished")["count"] == 50, 600)
        assert server.get("attempts?outcome=merged")["count"] == 150
        return "50 runners at once on SQLite, 150 attempts kept; lock errors", server.log.read_text().count("locked"), 0


def idle():
    with laboratory() as lab:
        lab.experiment()
        lab.run()
        for number in range(199):
            shutil.copytree(lab.folder, lab.folder.with_name(f"y{number}"))
        server = Server(lab)
        wait_for(lambda: server.get("experiments?status=finished")["count"] == 200)
        time.sleep(15)  # while it reads every folder once, as it does at each start
        process = psutil.Process(server.process.pid)
        process.cpu_percent()
        time.sleep(30)
        return "an idle server with 200 finished experiments, percent of a core", process.cpu_percent(), 2


def with_records(lab, count, keeps_one_in=1):
    lab.experiment()
    record = lab.run()[0]
    with (lab.folder / "iterations.jsonl").open("a") as journal:
        for number in range(2, count + 1):
            outcome = "discarded" if number % keeps_one_in else "merged"
            print(json.dumps(record | {"iter": number, "outcome": outcome}), file=journal)


def projecting_seconds(count):
    with laboratory() as lab:
        server = Server(lab)
        with closing(type(lab)(lab.base, "other")) as other:
            with_records(other, count)
            started = time.perf_counter()
            server.post("projects", {"path": str(other.repo)})
            wait_for(lambda: time.sleep(0.05) or server.get("attempts?limit=1")["count"] == count, 300)
            return time.perf_counter() - started


def projecting():
    return "seconds to project 10,000 records", projecting_seconds(10_000), 3


def projecting_scales():
    less, more = projecting_seconds(3000), projecting_seconds(30_000)
    return f"{more:.2f} s for 30,000 records, {less:.2f} s for 3,000; ratio", more / less, 10


def _status_ms(keeps_one_in):
    with laboratory() as lab:
        with_records(lab, 10_000, keeps_one_in)
        spans = []
        for _ in range(15):
            started = time.perf_counter()
            subprocess.run([PAWL, "status", "x"], cwd=lab.repo, env=lab.env, check=True, capture_output=True)
            spans.append(time.perf_counter() - started)
    return median(spans) * 1000


def status():
    words = f"`pawl status` after 10,000 kept records (with 100 of them kept: {_status_ms(100):.0f}), median ms"
    return words, _status_ms(1), 300
