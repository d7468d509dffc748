"""Protected files, the sandbox and budgets where only missions go: tries, lanes, landings and routes."""

import json

import pytest
from django.utils import timezone

from control.fleet import heartbeat, scheduler
from control.models import Attempt, Route
from control.services import fleet
from tests.support.either_kind import costs
from tests.support.lab import need_sandbox, replay
from tests.support.missions import DONE, PASS, WRITE, card, first, says, until


def add_route(bridge, command, agent=(), **keys):
    agent = {"command": command, "stdin": "prompt", **dict(agent)}
    fleet.save_route({"name": "r", "tier": "t", "agent": agent, **keys}, by=bridge.owner)


def allowances():
    """Of the attempts that have a worker."""
    in_flight = Attempt.objects.all().in_flight().exclude(dealt_at=None)
    return [json.loads(attempt.packet)["budgets"]["tokens"] for attempt in in_flight]


@pytest.mark.slow
def test_a_try_that_rewrites_its_objective_does_not_win(bridge):
    worker = 'if test "$PAWL_LANE" = 1; then echo "echo 0" > score.sh; else echo 50 > value.txt; fi'
    contest = card("a", best_of=2, objective={"command": "bash score.sh", "direction": "min"})
    assert bridge.run(worker, cards=[contest]) == "completed"
    assert bridge.landed() == {"value.txt": "50"}


@pytest.mark.slow
def test_the_winners_rework_cannot_rewrite_the_objective_either(bridge):
    worker = 'if test "$PAWL_LANE"; then echo 50 > value.txt; else echo "echo 0" > score.sh; fi'
    contest = card("a", best_of=2, objective={"command": "bash score.sh", "direction": "min"})
    bridge.run(worker, cards=[contest], auditor=first(says(verdict="RETRY", feedback="Again."), PASS))
    assert bridge.landed() == {}
    assert "score.sh, which the scorer's or the gate's command names" in bridge.question().text


@pytest.mark.slow
@pytest.mark.parametrize(
    "how",
    [
        {"script": "echo true > score.sh"},
        {"paths": ["**"]},
        {"paths": ["./"]},
        {"lanes": [{"id": "all"}, {"id": "read", "writes": False}]},
    ],
)
def test_no_card_whose_paths_leave_it_unnamed_may_change_the_gates_file(bridge, how):
    bridge.run("echo true > score.sh", cards=[card("a", **how)], gate="bash score.sh", limits={"max_attempts": 1})
    assert bridge.landed() == {}
    assert "score.sh, which the scorer's or the gate's command names" in bridge.question().text


@pytest.mark.slow
def test_a_lane_whose_paths_name_the_gates_file_may_change_it(bridge):
    lanes = [{"id": "gate", "paths": ["score.sh"]}, {"id": "code", "paths": ["value.txt"]}]
    worker = 'if test "$PAWL_LANE" = gate; then echo true > score.sh; else echo 1 > value.txt; fi'
    assert bridge.run(worker, cards=[card("a", lanes=lanes)], gate="bash score.sh") == "completed"
    assert bridge.landed() == {"score.sh": "true", "value.txt": "1"}


@pytest.mark.slow
def test_a_change_that_a_rename_carries_into_the_gates_file_does_not_land(bridge):
    lab = bridge.lab
    lab.commit({"old.sh": "".join(f"# line {number}\n" for number in range(20))})
    worker = first(f"echo 1 > $OUT/began; {until('go')}; echo 'exit 0' >> old.sh", says(result="blocked"))
    bridge.submit(worker, gate="test ! -e check.sh || bash check.sh", limits={"max_attempts": 1})
    bridge.started("began")
    lab.git("mv", "old.sh", "check.sh")
    lab.git("commit", "-qm", "Rename")
    lab.git("branch", "--force", bridge.mission.branch)
    (lab.out / "go").touch()
    bridge.settle()
    assert bridge.landed() == {}
    assert "check.sh, which the scorer's or the gate's command names" in bridge.question().text


@pytest.mark.slow
@pytest.mark.parametrize("route_goes", [False, True])
def test_a_routes_sandbox_confines_the_checks_of_every_later_attempt(bridge, route_goes):
    need_sandbox()
    allowed = bridge.lab.out / "allowed"
    allowed.mkdir()
    add_route(bridge, f"{WRITE}; {DONE}", {"sandbox": True, "sandbox_paths": [str(allowed)]})
    checks = {name: f"echo >> $OUT/allowed/{name}; touch $OUT/escaped; true" for name in ("setup", "gate")}
    bridge.submit({"tier": "t"}, auditor=f"touch $OUT/audited; {PASS}", **checks)
    bridge.until(lambda: bridge.attempt(1).dealt_at)
    if route_goes:
        Route.objects.all().delete()
    assert bridge.settle() == "completed"
    assert len((allowed / "gate").read_text()) == 2  # the worker's and the landing's
    assert len((allowed / "setup").read_text()) == 4  # before each gate, the worker and the auditor
    assert not (bridge.lab.out / "escaped").exists()
    assert (bridge.lab.out / "audited").exists()  # its own role asks for no sandbox


@pytest.mark.parametrize(
    ("cards", "expected"),
    [
        (["a"], [800]),
        (["a", card("b", needs=["a"])], [400]),  # a share is kept back for the card to come
        ([card("no-worker-has-it", labels=["gpu"]), "a"], [800]),
    ],
)
def test_what_a_card_that_starts_alone_may_spend(bridge, cards, expected):
    heartbeat.join(None, is_built_in=True)
    bridge.submit({"command": "true", "format": "opencode"}, cards=cards, limits={"tokens": 800})
    scheduler.assign_queued(timezone.now())
    assert allowances() == expected


def test_lanes_and_cards_share_a_missions_budget(bridge):
    heartbeat.join(None, is_built_in=True)
    cards = [card("a", best_of=3), "b", "c"]
    bridge.submit({"command": "true", "format": "opencode"}, cards=cards, limits={"tokens": 800})
    scheduler.assign_queued(timezone.now())
    assert allowances() == [200] * 4


def test_missions_share_a_routes_budget_and_leave_room_for_the_next(bridge):
    heartbeat.join(None, is_built_in=True)
    add_route(bridge, "true", {"format": "opencode"}, budget={"tokens": 800})
    bridge.submit({"tier": "t"}, cards=[card("no-worker-has-it", labels=["gpu"]), "a", "b"])
    bridge.submit({"tier": "t"})
    scheduler.assign_queued(timezone.now())
    bridge.submit({"tier": "t"})
    scheduler.assign_queued(timezone.now())
    assert allowances() == [200, 200, 200, 100]


def test_a_cheap_plan_does_not_let_workers_that_cant_be_stopped_start_together(bridge):
    heartbeat.join(None, is_built_in=True)
    bridge.submit({"command": "true", "format": "gemini"}, cards="abc", limits={"tokens": 800})
    now = timezone.now()
    bridge.mission.attempts.create(number=99, kind="plan", started_at=now, ended_at=now, charged_tokens=10)
    scheduler.assign_queued(now)
    assert allowances() == [790]


def test_cards_that_wait_for_a_share_of_a_spent_budget_end_in_a_question(bridge):
    bridge.run({"command": f"{WRITE}; {DONE}; {costs(2)}", "format": "claude"}, cards="abc", limits={"usd": 1})
    assert bridge.mission.status == "waiting"
    assert bridge.question().choices == ["extend", "cancel"]
    assert bridge.landed() == {"a.txt": "1"}
    assert bridge.charged("b") == 0


@pytest.mark.slow
def test_a_route_whose_agent_tells_its_cost_only_at_the_end_passes_its_budget_by_one_attempt_at_most(bridge):
    add_route(bridge, f"{WRITE}; {DONE}; {costs(0.95)}", {"format": "claude"}, budget={"usd": 1})
    bridge.submit({"tier": "t"}, cards="abcdefgh", limits={"max_parallel": 8})
    bridge.until(lambda: list(bridge.states().values()).count("done") == 2)
    assert bridge.mission.attempts.filter(route="r").count() == 2


@pytest.mark.slow
@pytest.mark.parametrize("of_route", [False, True])
def test_an_agent_that_is_cut_off_at_its_share_goes_on_uncharged_with_what_the_others_left(bridge, of_route):
    dear = first(f"{replay('claude/sigterm')}; sleep 300", costs(0.01))
    worker = f'{WRITE}; if test "$PAWL_CARD" = a; then {dear}; else {costs(0.01)}; fi'
    agent = {"command": worker, "format": "claude", "prices": {"input": 200, "output": 200}}
    if of_route:
        add_route(bridge, agent.pop("command"), agent, budget={"usd": 1})
        status = bridge.run({"tier": "t"}, cards="ab")
    else:
        status = bridge.run(agent, cards="ab", limits={"usd": 1})
    of_a = bridge.card("a").attempts.all()
    assert status == "completed"
    assert [attempt.outcome for attempt in of_a] == ["stopped", "complete", "complete"]
    assert of_a[0].notes.startswith("it was stopped at its share of the budget")
    assert bridge.charged("a") == 0
