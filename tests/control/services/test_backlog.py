"""phase-golem's backlog becomes a plan that waits for approval."""

import json

import pytest
import tomli_w

from control.models import Mission
from control.services import backlog, cards, missions
from runs.card.settings.backlog import BACKLOG_FILE, choose, read_backlog
from runs.errors import ConfigError, ConflictError
from tests.support.missions import DONE, WRITE

HEADER = '{"schema_version":1}'


def item(key, *dependencies, **fields):
    usual = {"id": key, "title": f"Item {key}", "status": "todo", "description": None, "x-pg-size": "small"}
    return json.dumps(usual | {"dependencies": dependencies} | fields, ensure_ascii=False)


def read(tmp_path, *lines):
    (tmp_path / "tasks.jsonl").write_bytes("\n".join(lines).encode())
    return read_backlog(tmp_path / "tasks.jsonl")


@pytest.fixture
def imported(bridge):
    worker = {"canary": False, "roles": {"worker": {"command": f"{WRITE}; {DONE}", "stdin": "prompt"}}}
    bridge.lab.write({".pawl/project.toml": tomli_w.dumps(worker)})

    def of(*items):
        bridge.lab.write({BACKLOG_FILE: "\n".join([HEADER, *items])})
        return backlog.import_backlog(bridge.project, by=bridge.owner)

    return of


def needs(mission):
    return dict(mission.cards.values_list("key", "needs"))


def test_finished_and_archived_items_are_left_out_and_count_as_met(tmp_path):
    (tmp_path / "archive.jsonl").write_text(f"{HEADER}\n{item('old', status='done')}\n")
    items = read(tmp_path, HEADER, item("a", status="done"), item("b", "a", "old"), item("c", "b", priority=5))
    assert [(each.id, each.dependencies) for each in items] == [("c", ["b"]), ("b", [])]


def test_a_file_as_people_save_it_reads_the_same(tmp_path):
    line = item("a", description="One\u2028line")
    assert read(tmp_path, f"\ufeff{HEADER}\r", "\r", f"{line}\r", " ") == read(tmp_path, HEADER, line)


def test_a_blocked_items_card_says_why(tmp_path):
    (blocked,) = read(tmp_path, HEADER, item("a", status="blocked", blocked_reason="No key.", description="Do it."))
    assert blocked.card([])["brief"] == "The backlog says that this is blocked. No key.\n\nDo it."


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (['{"schema_version":2}'], "line 1: schema_version is 2, and Pawl reads only 1."),
        ([item("a")], "line 1: a backlog begins with the line"),
        ([HEADER, "", '{"id": "a",'], "line 3: not valid JSON"),
        ([HEADER, "[1]"], "line 2: not a JSON object."),
        ([HEADER, item("a", title=None)], "line 2: title: missing."),
        ([HEADER, item("a", title=" ")], "line 2: title: is empty."),
        ([HEADER, item("a b")], "line 2: id: 'a b' can't be a name."),
        ([HEADER, item("a", status="soon")], "line 2: status: should be 'todo', 'doing', 'blocked' or 'done'"),
        ([HEADER, item("a"), item("a")], "line 3: the id a is on line 2 too."),
        ([HEADER, item("a"), item("b", "z")], "line 3: b depends on z, which is neither here nor in archive.jsonl."),
        (
            [HEADER, item("a", "b"), item("b", "c"), item("c", "a")],
            "line 2: the dependencies make a cycle: a -> b",
        ),
        ([HEADER, item("a", "a")], "line 2: the dependencies make a cycle: a -> a."),
    ],
)
def test_what_is_wrong_is_named_with_its_line(tmp_path, lines, words):
    with pytest.raises(ConfigError) as raised:
        read(tmp_path, *lines)
    assert str(raised.value).startswith(f"{tmp_path}/tasks.jsonl: {words}")


def test_what_depends_on_another_missions_unfinished_card_is_held_back(tmp_path):
    items = read(tmp_path, HEADER, item("e", "d"), item("a"), item("b"), item("c", "a"), item("d", "b"))
    choice = choose(items, imported={"a", "b"}, done={"a"}, in_plan=set())
    assert [(card["key"], card["needs"]) for card in choice.cards] == [("c", [])]
    assert choice.held == {"d": "b", "e": "d"}


def test_nothing_runs_until_the_plan_is_approved_and_then_in_order(bridge, imported):
    bridge.mission = imported(item("b", "a"), item("a")).mission
    assert bridge.settle() == "waiting"
    assert bridge.states() == {"a": "proposed", "b": "proposed"}
    assert not bridge.mission.attempts.exists()
    assert bridge.notices() == [("needs_you", "has a plan to approve")]

    missions.approve_plan(bridge.mission, by=bridge.owner)

    assert bridge.settle() == "completed"
    assert bridge.attempt(1).card.key == "a"
    assert needs(imported(item("b", "a"), item("a"), item("c", "b")).mission) == {"c": ""}


def test_importing_again_adds_only_what_is_new_to_the_waiting_plan(bridge, imported):
    mission = imported(item("a"), item("dropped")).mission
    cards.reject(mission.cards.get(key="dropped"), "", by=bridge.owner)
    assert imported(item("a"), item("dropped")).words == "The backlog has nothing new to propose."

    again = imported(item("a"), item("dropped"), item("b", "a"), item("c", "dropped"))

    assert needs(Mission.objects.get()) == {"a": "", "dropped": "", "b": "a"}
    assert again.words.endswith("Left for a later import: c needs dropped, which is not done.")


def test_a_cancelled_import_can_be_made_again_without_what_was_dropped(bridge, imported):
    mission = imported(item("a"), item("dropped")).mission
    cards.reject(mission.cards.get(key="dropped"), "", by=bridge.owner)
    missions.cancel(mission, by=bridge.owner)
    assert needs(imported(item("a"), item("dropped")).mission) == {"a": ""}


def test_of_two_imports_at_once_one_is_refused(imported, monkeypatch):
    def another_gets_in_first(checked):
        patch.undo()
        imported(item("a"))
        return set()

    with monkeypatch.context() as patch:
        patch.setattr("control.captain.new_mission.branches_in_use", another_gets_in_first)
        with pytest.raises(ConflictError, match="has just been imported"):
            imported(item("a"))
    assert Mission.objects.count() == 1


def test_the_api_imports(bridge, imported, client):
    bridge.lab.write({BACKLOG_FILE: f"{HEADER}\n{item('a')}"})
    client.force_login(bridge.owner)
    reply = client.post(f"/api/v1/projects/{bridge.project.pk}/import-backlog").json()
    assert reply == {"mission_id": Mission.objects.get().pk, "proposed": ["a"], "held": {}}


@pytest.mark.slow
def test_the_command_imports_with_no_server(lab):
    assert "tasks.jsonl: there is no such file" in lab.pawl("mission", "import", code=1).stderr
    lab.write(
        {
            "other.jsonl": f"{HEADER}\n{item('a')}",
            ".pawl/project.toml": '[roles.worker]\ncommand = "true {prompt_file}"',
        }
    )
    assert lab.pawl("mission", "import", "other.jsonl").stdout.startswith(
        "1 card is proposed, in the plan of mission 1."
    )
