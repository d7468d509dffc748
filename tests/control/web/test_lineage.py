"""What the pages say of held, combined and built-on attempts."""

import html
import json
import re
import tomllib
from datetime import date

import pytest
from django.utils import timezone

from control.fleet import leftovers, projector
from control.models import Attempt, Experiment, Retention
from control.services import rebuild, spending
from control.web import lineage
from control.web.live.topics import Topic
from runs.experiment.settings.config import load_config
from runs.files import lock
from tests.support.picking import with_three_changes
from tests.support.searched import PROMISING, record, write_run

GUARD = {"name": "<memory>", "direction": "min", "tolerance": "5%", "command": "bash memory.sh"}


@pytest.fixture
def night(lab, register):
    lab.experiment()
    write_run(lab)
    return register()


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def part(page, name, tag):
    return page.partition(f'id="{name}"')[2].partition(">")[2].partition(f"</{tag}>")[0]


def page_of(client, experiment, number, query=""):
    return client.get(f"{experiment.get_absolute_url()}attempts/{number}/", follow=True).request["PATH_INFO"] + query


@pytest.mark.parametrize(
    ("number", "state", "said"),
    [
        (1, "kept", "Kept, in combination 4."),
        (2, "discarded", "no gain"),
        (4, "merged", "Combination of 1, 3. Improved"),
        (5, "merged", "Implausible: look at this change. Built on 2."),
        (6, "held", "Held."),
        (7, "killed", "Retest of 6."),
    ],
)
def test_the_table_says_what_became_of_each_attempt(night, client, number, state, said):
    row = words(part(client.get(night.get_absolute_url()).text, f"attempt-{number}", "tr"))
    assert row.startswith(f"#{number} {state}")
    assert said in row
    assert said.lower() in words(client.get(f"/attempts/?experiment={night.pk}").text).lower()


def test_an_attempt_that_was_given_up_is_no_longer_shown_as_held(lab, night, client):
    write_run(lab, held=[])
    projector.sync(night)
    row = words(part(client.get(night.get_absolute_url()).text, "attempt-6", "tr"))
    assert "discarded" in row
    assert "No longer held." in row


@pytest.mark.parametrize(("outcome", "numbers"), [("merged", "5431"), ("discarded", "2"), ("held", "6")])
def test_the_filter_goes_by_what_is_shown(night, client, outcome, numbers):
    page = client.get(f"{night.get_absolute_url()}attempts/?outcome={outcome}").text
    assert re.findall(r'id="attempt-(\d)"', page) == list(numbers)


def test_a_combination_is_not_counted_as_an_attempt(night, client):
    assert "Attempts7" in words(part(client.get(night.get_absolute_url()).text, "figures", "dl"))
    assert client.get("/api/v1/runs").json()["items"][0]["attempts"] == 7
    total = spending.report(spending.SpendQuery(), date(2026, 1, 2)).total
    assert (total.attempts, total.kept) == (7, 3)


def test_a_folder_that_is_made_anew_counts_none_of_the_old_combinations(lab, night):
    later = "2026-02-01T00:00:00Z"
    write_run(lab, [record(1, started_at=later)], started_at=later)
    projector.sync(night)
    assert night.attempt_count == 1
    assert night.attempts.get(number=1).state == "discarded"


def test_rebuilt_rows_say_the_same(night):
    rebuild.rebuild()
    assert list(night.attempts.exclude(kept_in=None).values_list("number", "kept_in")) == [(1, 4), (3, 4)]
    assert Experiment.objects.get().attempt_count == 7


@pytest.mark.parametrize(
    ("number", "buttons"),
    [(1, []), (2, ["retest", "build-on"]), (4, []), (5, []), (6, ["retest", "build-on"]), (7, []), (8, []), (9, [])],
)
def test_only_an_attempt_that_lends_itself_has_the_buttons(night, client, number, buttons):
    page = client.get(page_of(client, night, number)).text
    assert re.findall(r'<button id="([a-z-]+)-\d" class="operate"', page) == buttons


def test_a_combination_shows_no_agent_even_before_it_has_a_record(lab, night, client):
    (lab.folder / "iter-0010").mkdir()
    (lab.folder / "iter-0010/combination.json").write_text('{"includes": [2, 6]}')
    write_run(lab, iter_in_progress=10)
    with lock.acquire(night.folder.lock):
        projector.sync(night)
    for number, title in ((4, "Combination of 1, 3."), (10, "Combination of 2, 6.")):
        page = words(client.get(page_of(client, night, number, "?tab=prompt")).text)
        assert title in page
        assert not re.search("Transcript|Prompt|Agent|Cost", page)
    assert night.attempt_count == 7


def test_a_parent_that_is_named_after_the_attempt_has_opened_reaches_an_open_page(lab, night):
    write_run(lab, iter_in_progress=10)
    projector.sync(night)
    before = Topic("experiment", night.pk).look().stamp
    (lab.folder / "iter-0010").mkdir()
    (lab.folder / "iter-0010/parent.json").write_text('{"parent_iter": 6}')
    projector.sync(night)
    after = Topic("experiment", night.pk).look()
    assert after.stamp != before
    assert "Built on 6." in words(after.render()["experiments/_lineage.html"])


def test_a_tree_attempt_shows_its_own_step(lab, night, client):
    diff = "diff --git a/{0} b/{0}\n--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-old\n+new {0}\n"
    (lab.folder / "iter-0005/changes.diff").write_text(diff.format("parents") + diff.format("own"))
    (lab.folder / "iter-0005/step.diff").write_text(diff.format("own"))
    step = client.get(page_of(client, night, 5, "?tab=step")).text
    assert re.findall(r'data-path="(\w+)"', step) == ["own"]
    assert "new own" in words(client.get(page_of(client, night, 5, "diff/?step&file=0")).text)
    parent = words(client.get(page_of(client, night, 2)).text)
    assert "Built on by attempt 5 merged" in parent
    assert "Its own step" not in parent


def test_the_evidence_has_the_guards_and_a_quick_drop(lab, register, client):
    lab.experiment(guards=[GUARD], objective={"quick": {"command": "bash small.sh"}})
    readings = [
        {"name": "<memory>", "holds": False, "tolerance": "5%", "baseline": 100, "value": 106, "unit": "MB"},
        {"name": "size", "holds": False, "tolerance": "0", "problem": "it exited with 2"},
    ]
    write_run(lab, [record(1, evidence={"guards": readings}, samples=[3]), record(2, evidence={"finding": "quick"})])
    (lab.folder / "iter-0001/guard-2.stderr").write_text("no such file")
    experiment = register()
    guarded = words(client.get(page_of(client, experiment, 1, "?tab=checks")).text)
    assert "<memory> is broken: 106 MB against the baseline's 100 MB with a tolerance of 5%" in guarded
    assert "size is broken: it exited with 2" in guarded
    assert re.search(r"Guard 2 \(stderr\).*no such file", guarded)
    assert "Dropped it, so the scorer itself never ran" in client.get(page_of(client, experiment, 2)).text
    about = words(client.get(experiment.get_absolute_url()).text)
    assert "<memory> may be at most 5% above the baseline's, by bash memory.sh" in about
    assert "bash small.sh may drop a change" in about


def test_retention_spares_the_diffs_that_are_kept_or_may_yet_be(lab, night):
    for number in (1, 2, 6, 8):
        (lab.folder / f"iter-{number:04}/changes.diff").write_text("diff")
    (lab.folder / "errands").mkdir(exist_ok=True)
    (lab.folder / "errands/build-on-0002.asked").touch()
    projector.sync(night)
    Retention.objects.update_or_create(pk=1, defaults={"artifact_days": 1})
    leftovers.sweep(timezone.now())
    left = sorted(path.parent.name for path in lab.folder.glob("iter-*/changes.diff"))
    assert left == ["iter-0001", "iter-0002", "iter-0006"]


def test_the_lineage_holds_what_is_related_or_kept_and_links_it(night, client):
    drawn = part(client.get(night.get_absolute_url()).text, "lineage", "section")
    assert re.findall(r'id="lineage-(\d)"', drawn) == list("7654321")
    assert "&lt;b&gt;Cache" in drawn
    for address, number in re.findall(r'href="(/[^"]+)">#?(\d)<', drawn):
        assert client.get(address, follow=True).context["attempt"].number == int(number)
    assert client.get(f"{night.get_absolute_url()}attempts/99/").status_code == 404


def test_a_run_with_no_lineage_shows_none(lab, register, client):
    lab.experiment()
    write_run(lab, [record(1, "merged"), record(2, evidence=PROMISING)])
    assert re.search(r'id="lineage"[^>]* hidden', client.get(register().get_absolute_url()).text)


def test_thousands_of_attempts_draw_only_the_latest(lab, register, django_assert_max_num_queries):
    lab.experiment()
    write_run(lab, [record(1), *(record(number, parent_iter=number // 2) for number in range(2, 3001))])
    experiment = register()
    while not projector.sync(experiment):
        pass
    with django_assert_max_num_queries(3):
        drawn = lineage.lineage_of(experiment)
    assert drawn.is_partial
    assert [dot.attempt.number for dot in drawn.dots] == list(range(3000, 3000 - lineage.MOST_RELATED, -1))


@pytest.mark.parametrize(
    ("parents", "tracks", "is_partial"),
    [
        ({2: 1, 4: 3}, [0, 0], False),
        ({3: 1, 4: 2}, [0, 1], False),
        ({2: 1, 3: 2, 4: 3}, [0, 1, 0], False),
        (dict.fromkeys(range(2, 12), 1), list(range(lineage.MOST_TRACKS)), True),
    ],
)
def test_lines_that_overlap_take_different_tracks(parents, tracks, is_partial):
    run = Experiment()
    attempts = [Attempt(experiment=run, number=n, parent_iter=parents.get(n)) for n in range(1, max(parents) + 1)]
    drawn = lineage.lay_out(attempts)
    places = [int(re.search(r"M(\d+) \d+V", line.path)[1]) for line in drawn.lines]
    assert [sorted(set(places)).index(place) for place in places] == tracks
    assert drawn.is_partial == is_partial


def test_the_new_form_writes_the_search_keys_and_edit_keeps_them(lab, bridge, client):
    client.force_login(bridge.owner)
    asked = {"project": bridge.project.pk, "name": "y", "program": "Go", "scorer": "bash score.sh", "agent": "true"}
    asked |= {"search": "tree", "quick": "bash small.sh", "parse_kind": "regex", "parse_with": r"(\d+)"}
    refused = client.post("/experiments/new/", asked | {"measure_time": "soon"})
    assert list(refused.context["form"].errors) == ["measure_time"]
    client.post("/experiments/new/", asked | {"measure_time": "10m"})
    experiment = Experiment.objects.get()
    config = load_config(experiment.folder)
    assert (config.iteration.search, config.objective.measure_time) == ("tree", 600)
    assert (config.objective.quick.command, config.objective.quick.parse) == ("bash small.sh", config.objective.parse)

    with experiment.folder.config.open("a") as file:
        file.write("[[guards]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in GUARD.items()))
    before = tomllib.loads(experiment.folder.config.read_text())
    address = f"{experiment.get_absolute_url()}edit/"
    shown = client.get(address).context["form"].initial
    assert client.post(address, shown | {"config": shown["config"].replace("10m", "9m")}).status_code == 302
    before["objective"]["measure_time"] = "9m"
    assert tomllib.loads(experiment.folder.config.read_text()) == before


def test_attempts_that_have_left_the_branch_no_longer_read_as_kept(lab, register, client, owner):
    run = with_three_changes(lab)
    lab.git("switch", "-q", "pawl/x")
    run.drop(4)
    run.revert(1)
    experiment = register()
    client.force_login(owner)

    page = client.get(experiment.get_absolute_url())
    merged = client.get(f"/experiments/{experiment.pk}/attempts/?outcome=merged").context["attempts"]

    states = {dot.attempt.number: dot.attempt.state for dot in page.context["lineage"]().dots}
    assert states == {1: "reverted", 3: "kept", 4: "dropped", 5: "merged"}
    assert "Once kept, in combination" in page.text
    assert [attempt.number for attempt in merged] == [5, 3]
