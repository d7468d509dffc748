"""The lists and the sums, alike on the pages and in the API."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from control.models import Attempt, Experiment, Mission, Project, TaskCard
from runs.card.settings.spec import CardSpec


@pytest.fixture
def rows(owner):
    now, one, other = timezone.now(), Project.objects.create(path="/a"), Project.objects.create(path="/b")
    about = {"direction": "min", "baseline_score": 200, "best_score": 100, "settings": {"agent": "Codex"}}
    fast = Experiment.objects.create(project=one, name="fast", status="finished", usd=7, started_at=now, **about)
    crew = Mission.objects.create(project=other, title="Export", status="completed")
    spec = CardSpec(key="csv", title="Write rows", brief="With a header.")
    card = TaskCard.objects.create(mission=crew, state="done", commit="c", **TaskCard.columns(spec))
    of_card = {"mission": crew, "card": card, "route": "cheap", "kind": "work"}
    for number, (days, columns) in enumerate(
        [
            (40, {"experiment": fast, "outcome": "merged", "best_so_far": 150, "usd": 4}),
            (1, {"experiment": fast, "outcome": "discarded", "usd": 2, "summary": "A 100% <b>Cache</b>"}),
            (0, {"experiment": fast, "outcome": "merged", "best_so_far": 100, "usd": 1, "notes": "cache hit"}),
            (0, {"experiment": fast, "outcome": "invalid", "failure": "auth", "worker": "w2"}),
            (1, {**of_card, "outcome": "gate_red", "usd": 3}),
            (0, {**of_card, "outcome": "complete", "usd": 5}),
        ],
        1,
    ):
        Attempt.objects.create(number=number, started_at=now - timedelta(days), **columns)
    return {"fast": fast.pk, "other": other.pk, "today": now.date()}


def test_attempts_are_filtered_searched_sorted_and_paged(client, rows):
    for query, numbers in {
        "q=CACHE&sort=number": [2, 3],
        "q=cache+hit": [3],
        "q=%25": [2],
        "q=%00": [],
        "sort=-usd": [6, 1, 5, 2, 3, 4],
        "sort=usd&experiment={fast}": [3, 2, 1, 4],
        "project={other}&sort=-number": [6, 5],
        "since={today}&until={today}&outcome=merged": [3],
        "route=cheap&outcome=gate_red": [5],
        "failure=auth&worker=w2": [4],
    }.items():
        found = client.get(f"/api/v1/attempts?{query.format(**rows)}").json()
        assert ([item["number"] for item in found["items"]], found["count"]) == (numbers, len(numbers)), query
        page = client.get(f"/attempts/?{query.format(**rows)}").text
        assert (list(map(int, re.findall(r">#(\d) ", page))), "<b>Cache" in page) == (numbers, False), query
    pages = [client.get(f"/api/v1/attempts?limit=4&offset={offset}").json() for offset in (0, 4, 8)]
    assert [(len(page["items"]), page["count"]) for page in pages] == [(4, 6), (2, 6), (0, 6)]


def test_runs_and_cards_are_found(client, rows):
    for query, names in {
        "runs?sort=-usd": ["Export", "fast"],
        "runs?sort=gain": ["fast", "Export"],
        "runs?q=exp": ["Export"],
        "runs?status=finished": ["fast"],
        "cards?q=header": ["Write rows"],
        "cards?state=ready": [],
    }.items():
        assert [item.get("name") or item["title"] for item in client.get(f"/api/v1/{query}").json()["items"]] == names
        assert re.findall(r'<td class="clip"><a [^>]*>(.*?)<', client.get("/" + query.replace("?", "/?")).text) == names


def test_a_filter_that_makes_no_sense_is_named(client, rows):
    for name, value in {"sort": "notes", "since": "soon", "experiment": "9" * 30, "outcome": "<b>"}.items():
        page, api = client.get("/attempts/", {name: value}), client.get("/api/v1/attempts", {name: value})
        assert (page.status_code, f"The filter {name} is left out" in page.text) == (400, True)
        assert (api.status_code, name in api.json()["detail"][0]["loc"]) == (422, True)


def test_spend_and_gain_add_up_by_run_route_and_day(client, rows):
    def figures(sums):
        return sums["usd"], sums["kept"], sums["usd_per_kept"], sums["gain"]

    report = client.get("/api/v1/spend?days=2").json()
    assert (figures(report["total"]), report["total"]["priced"]) == ((11, 2, 5.5, 0.25), 4)
    assert [figures(day) for day in report["days"]] == [(5, 0, None, None), (6, 2, 3, 0.25)]
    for part, names in {"runs": ["Export", "fast"], "routes": ["cheap", "Codex"]}.items():
        assert [sums["name"] for sums in report[part]] == names
        assert [figures(sums) for sums in report[part]] == [(8, 1, 8, None), (3, 1, 3, 0.25)]
    assert figures(client.get(f"/api/v1/spend?days=90&experiment={rows['fast']}").json()["total"]) == (7, 2, 3.5, 0.5)
    assert figures(client.get(f"/api/v1/spend?project={rows['other']}").json()["total"]) == (8, 1, 8, None)
    assert "$5.50" in client.get("/spend/").text
