"""Every page and list of a real server with 100,000 attempts, 10,000 of them in one experiment's files."""

import atexit
import json
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import cache
from statistics import quantiles

from playwright.sync_api import sync_playwright

from tests.benchmarks.overhead import laboratory
from tests.support.lab import need, wait_for
from tests.support.server import Server

LONG = 10_000
_FILL = """
import django, json
django.setup()
from control.captain import export
from control.models import Experiment, Project
from tests.support import crowd
print(json.dumps(crowd.addresses(Experiment.objects.get(name="x"), crowd.fill(Project.objects.get()))))
crowd.add_a_night(Project.objects.get())
export.export_missing({})
"""


def write_long_history(lab):
    """One real iteration, and then records and events like its own, of a noisy scorer."""
    lab.experiment(n=1)
    model, chance = lab.run()[-1], random.Random(1)
    events = [event for event in lab.lines("events.jsonl") if event.get("iter") == 1]
    best, seq, began = model["score"], len(lab.lines("events.jsonl")), datetime.now(UTC) - timedelta(days=20)
    with (lab.folder / "iterations.jsonl").open("a") as journal, (lab.folder / "events.jsonl").open("a") as log:
        for number in range(2, LONG + 1):
            is_kept, at = number % 100 == 0, began + timedelta(minutes=2 * number)
            score = best - 0.4 if is_kept else best + abs(chance.gauss(0, 4))
            gain, best = best - score, min(best, score)
            samples = [chance.gauss(score, 1) for _ in range(4)]
            interval = {"value": gain, "low": gain - 1, "high": gain + 1}
            record = model | {
                "iter": number,
                "started_at": at.isoformat(),
                "ended_at": (at + timedelta(seconds=90)).isoformat(),
                "outcome": "merged" if is_kept else "discarded" if number % 13 else "invalid",
                "score": score if is_kept or number % 13 else None,
                "best_so_far": best,
                "commit": model["commit"] if is_kept else None,
                "summary": "Kept a cache of the parsed rows, so that the inner loop no longer reads them again. " * 2,
                "samples": samples,
                "evidence": {"gain": interval, "incumbent_samples": samples, "noise": 1.0},
            }
            journal.write(json.dumps(record) + "\n")
            for event in events:
                log.write(json.dumps(event | {"seq": (seq := seq + 1), "iter": number}) + "\n")
    state = lab.folder / "state.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"iterations_completed": LONG, "best_score": best}))


@cache
def crowded_server():
    stack = ExitStack()
    atexit.register(stack.close)
    lab = stack.enter_context(laboratory())
    write_long_history(lab)
    server = Server(lab)
    last = f"experiments/1/events?after={len(lab.lines('events.jsonl')) - 1}"
    wait_for(lambda: server.get(last)["count"] and server.get("attempts?limit=1")["count"] == LONG, 300)
    env = lab.env | {"DJANGO_SETTINGS_MODULE": "control.settings"}
    addresses = json.loads(subprocess.check_output([sys.executable, "-c", _FILL], env=env))
    assert server.get("attempts?limit=1")["count"] == 100_000
    time.sleep(3)  # while the server looks for the new experiments' folders
    return server, addresses


def _p95_ms(server, address):
    spans = []
    for _ in range(21):
        started = time.perf_counter()
        server.http.get(address).raise_for_status()
        spans.append((time.perf_counter() - started) * 1000)
    return quantiles(spans[1:], n=20, method="inclusive")[-1]


def _slowest(what, is_wanted):
    server, addresses = crowded_server()
    found = sorted(((_p95_ms(server, address), address) for address in addresses if is_wanted(address)), reverse=True)
    named = ", ".join(f"{address} {ms:.0f}" for ms, address in found if ms > 100) or found[0][1]
    return (
        f"ms at p95 of the slowest of {len(found)} {what} (median {found[len(found) // 2][0]:.0f}; {named})",
        found[0][0],
        100,
    )


def _searches_everything(address):
    return "attempt" in address and "?q=" in address


def pages():
    return _slowest("pages and lists", lambda address: not _searches_everything(address))


def morning():
    server, _ = crowded_server()
    night = server.get("morning")
    assert night["changes"] > 100
    month = _p95_ms(server, "/?since=30d")
    words = f"ms at p95 of the overview after a night of {night['changes']} changes (after a month: {month:.0f})"
    return words, _p95_ms(server, "/"), 100


def search():
    return _slowest("searches of every attempt's text", _searches_everything)


_SWEEP = """async () => {
  const over = document.querySelector("#chart .u-over"), box = over.getBoundingClientRect(), spans = [];
  over.dispatchEvent(new MouseEvent("mouseenter"));
  for (let step = 0, last = await new Promise(requestAnimationFrame); step < 200; step++) {
    const at = { clientX: box.left + box.width * step / 200, clientY: box.top + 50 };
    over.dispatchEvent(new MouseEvent("mousemove", at));
    const now = await new Promise(requestAnimationFrame);
    spans.push(now - last);
    last = now;
  }
  return spans;
}"""
_REDRAW = """async () => {
  const started = performance.now();
  document.getElementById("chart").parentElement.style.width = `${700 + Math.random() * 100}px`;
  for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
  return performance.now() - started;
}"""


def chart():
    """The limit is two frames at 60 Hz."""
    server, _ = crowded_server()
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium-browser") or need("chromium")
        page = playwright.chromium.launch(executable_path=path).new_page()
        page.goto(server.lab.pawl("user", "add", "owner").stdout.split()[0] + "?next=/experiments/1/")
        page.wait_for_selector(f'#chart[data-points="{LONG + 1}"]')
        frames, redraw = page.evaluate(_SWEEP), max(page.evaluate(_REDRAW) for _ in range(5))
    words = f"ms a frame at p95 as the pointer crosses {LONG:,} attempts (a whole redraw takes {redraw:.0f} ms)"
    return words, quantiles(frames, n=20)[-1], 34
