"""Today's code opens what a release left, and nothing is lost."""

import json
import re
from collections import defaultdict

import pytest

from tests.released import installation
from tests.support.lab import wait_for

# These carry on as soon as a server is up, so only what names their rows stays as it was.
UNDER_WAY = ("killed in the agent", "killed in the gate")
LASTING = ("id", "mission_id", "card_id", "title", "key", "number", "kind", "branch", "created_at", "notice")
PAGES = {
    "experiments": ["", "attempts/", "receipt/", "chart.json", "edit/"],
    "missions": ["", "cards/", "attempts/", "decisions/", "definition/"],
    "cards": [""],
    "attempts": [f"?tab={tab}" for tab in ("diff", "output", "checks", "prompt", "files")],
}


@pytest.fixture
def said(upgraded, release, webhook):
    """The items of each of the API's lists, as the release gave them."""
    lists = defaultdict(list)
    for line in installation.filled(upgraded.lab, release / "api.jsonl", webhook).splitlines():
        path, item = json.loads(line)
        lists[path].append(item)
    return lists


def identity(item):
    return next(item[key] for key in ("id", "seq", "key") if key in item)


def differences(was, now, where):
    """A key may be added. None may go, or change."""
    if isinstance(was, dict) and isinstance(now, dict):
        return [line for key in was for line in differences(was[key], now.get(key, "<gone>"), f"{where}.{key}")]
    if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        return [line for n, each in enumerate(was) for line in differences(each, now[n], f"{where}[{n}]")]
    return [] if was == now else [f"{where}: was {was!r}, is {now!r}"]


def steps_shown(server, attempt):
    return re.findall(r'data-step="(\w+)"', server.http.get(f"/attempts/{attempt['id']}/").text)


def test_the_api_says_of_every_row_what_the_release_said(upgraded, said):
    moving = {mission["id"] for mission in said["missions"] if mission["title"] in UNDER_WAY}
    problems = []
    for path, items in said.items():
        now = {identity(item): item for item in upgraded.items(path)}
        for item in items:
            mission = item["id"] if path == "missions" else item.get("mission_id")
            is_moving = mission in moving or item.get("state") == "pending"
            lasting = {key: item[key] for key in LASTING if key in item} if is_moving else item
            problems += differences(lasting, now.pop(identity(item), "<gone>"), f"{path}/{identity(item)}")
        if path != "notifications/deliveries":
            problems += [f"{path}/{key}: is new" for key, item in now.items() if item.get("mission_id") not in moving]
    assert not problems, "\n".join(problems)


def test_what_a_mission_spent_is_kept(upgraded):
    spent = upgraded.get(f"missions/{upgraded.mission('delivered')['id']}")["spent"]
    assert spent["usage"]["usd"] == 0.5


@pytest.mark.slow
def test_every_page_opens(upgraded, said):
    paths = ["/", "/inbox/", "/fleet/", "/runs/", "/attempts/", "/cards/", "/spend/", "/settings/notifications/"]
    for kind, pages in PAGES.items():
        paths += [f"/{kind}/{item['id']}/{page}" for item in said[kind] for page in pages]
    for kind in (*PAGES, "decisions"):
        paths += [f"/api/v1/{kind}/{item['id']}" for item in said[kind]]
    paths += [f"/cards/{each['card_id']}/change/" for each in said["questions"] if each["kind"] == "landing"]
    codes = {path: upgraded.http.get(path).status_code for path in paths}
    assert {path: code for path, code in codes.items() if code != 200} == {}


def test_an_old_card_attempts_page_shows_its_steps(upgraded):
    attempts = upgraded.items(f"attempts?mission={upgraded.mission('delivered')['id']}")
    (lane,) = [attempt for attempt in attempts if attempt["lane"] == "x"]
    taken = ["CreateWorktree", "InvokeAgent", "CaptureDiff", "Score"]
    assert [step for step in steps_shown(upgraded, lane) if step in taken] == taken


def test_an_old_iterations_page_shows_its_steps(upgraded):
    (first,) = [attempt for attempt in upgraded.items("attempts?experiment=1") if attempt["number"] == 1]
    assert {"InvokeAgent", "Score", "Merge"} <= set(steps_shown(upgraded, first))


def test_the_command_line_reads_the_experiment(upgraded):
    status = json.loads(upgraded.lab.pawl("status", "x", "--json").stdout)
    assert status["status"] == "paused"
    assert status["best_score"] == 97


def test_the_unsent_notice_is_sent_and_no_old_one_is_sent_again(upgraded, said, webhook):
    unsent = [each["notice"]["title"] for each in said["notifications/deliveries"] if each["state"] == "pending"]
    wait_for(lambda: all(any(title.startswith(name) for title in webhook.titles) for name in UNDER_WAY), 90)
    wait_for(lambda: not upgraded.items("notifications/deliveries?state=pending"))
    assert [title for title in webhook.titles if not title.startswith(UNDER_WAY)] == unsent
