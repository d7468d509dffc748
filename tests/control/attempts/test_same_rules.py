"""An experiment and a mission are held to the same rules, since one pipeline runs the attempts of both."""

from datetime import UTC, datetime

import pytest

from control.services import accounts
from tests.support.either_kind import GOOD, AsExperiment, AsMission, costs
from tests.support.lab import need_sandbox, replay


@pytest.fixture(params=[AsExperiment, AsMission])
def kind(request, bridge, monkeypatch):
    return request.param(bridge, monkeypatch)


@pytest.mark.slow
def test_a_change_within_the_allowed_paths_is_kept(kind):
    kind.run(GOOD, paths=["src"], gate="bash check.sh")
    assert len(kind.kept_paths()) == 1


@pytest.mark.slow
def test_a_change_outside_the_allowed_paths_is_not_kept(kind):
    kind.run(f"{GOOD}; touch stray.txt", paths=["src"])
    assert kind.kept_paths() == []
    assert "stray.txt, which is outside" in kind.attempts()[0].notes


@pytest.mark.parametrize(
    ("gate", "cheat"),
    [
        ("bash check.sh", "echo true > check.sh"),
        pytest.param("set -e\n# it's the gate\n. ./check.sh", "echo true > check.sh", marks=pytest.mark.slow),
        pytest.param("test ! -e check.sh || bash check.sh", "git rm -q check.sh", marks=pytest.mark.slow),
        pytest.param("bash 'check.sh'|| exit 1", "ln -sf /dev/null check.sh", marks=pytest.mark.slow),
    ],
)
def test_an_agent_cannot_rewrite_its_own_gate(kind, gate, cheat):
    kind.run(f"{GOOD}; touch src/broken; {cheat}", gate=gate)
    (attempt,) = kind.attempts()
    assert kind.kept_paths() == []
    assert "check.sh, which the scorer's or the gate's command names" in attempt.notes
    assert (attempt.folder / "prompt.md").read_text().count("check.sh") > gate.count("check.sh")


@pytest.mark.slow
def test_the_gates_file_may_be_changed_where_the_allowed_paths_name_it(kind):
    kind.run(f"{GOOD}; echo true >> check.sh", gate="bash check.sh", paths=["src", "check.sh"])
    assert "check.sh" in kind.kept_paths()


@pytest.mark.slow
def test_the_sandbox_confines_setup_the_agent_the_gate_and_teardown(kind):
    need_sandbox()
    allowed = kind.lab.out / "allowed"
    allowed.mkdir()
    names = ["agent", "gate", "setup", "teardown"]
    commands = {name: f"touch $OUT/allowed/{name}; touch $OUT/escaped-{name}; true" for name in names}
    kind.run(f"{GOOD}; {commands.pop('agent')}", agent={"sandbox": True, "sandbox_paths": [str(allowed)]}, **commands)
    assert len(kind.kept_paths()) == 1
    assert sorted(path.name for path in allowed.iterdir()) == names
    assert list(kind.lab.out.glob("escaped-*")) == []


@pytest.mark.slow
def test_every_setup_is_followed_by_its_teardown(kind):
    kind.run(GOOD, setup="echo up >> $OUT/log", teardown="echo down >> $OUT/log", gate="true")
    log = (kind.lab.out / "log").read_text().split()
    assert len(log) >= 6
    assert log == ["up", "down"] * (len(log) // 2)


@pytest.mark.slow
def test_a_flaky_gate_is_run_again_in_a_clean_checkout_and_said_to_be_flaky(kind):
    fails_once = "test ! -e litter && touch litter && { git diff --quiet main || ! mkdir $OUT/once; }"
    kind.run(GOOD, gate=fails_once)
    (attempt,) = kind.attempts()
    assert len(kind.kept_paths()) == 1
    assert attempt.evidence["flaky"] is True
    assert "flaky" in attempt.events.get(kind="warning").message


@pytest.mark.slow
def test_a_gate_that_is_red_twice_keeps_nothing(kind):
    kind.run(f"{GOOD}; touch src/broken", gate="bash check.sh")
    (attempt,) = kind.attempts()
    assert kind.kept_paths() == []
    assert attempt.notes == "the gate exited 1"
    assert (attempt.folder / "gate-rerun.stdout").exists()


def test_agents_that_tell_their_cost_only_at_the_end_pass_a_budget_by_one_attempt_at_most(kind):
    kind.run(f"{GOOD}; {costs(0.95)}", agent={"format": "claude"}, budget={"usd": 1}, attempts=8, at_once=8)
    first, second = kind.attempts()
    assert [first.usd, second.usd] == [0.95, 0.95]
    assert first.ended_at <= second.events.first().ts


@pytest.mark.slow
def test_agents_that_run_at_once_share_what_is_left_of_the_budget(kind):
    program = kind.lab.base / "bin/claude"
    program.parent.mkdir()
    program.write_text(
        f'#!/bin/bash\necho "$@" | grep -oP "budget-usd \\K\\S+" >> $OUT/caps; echo $$ > src/$$.txt; {costs(0.25)}\n'
    )
    program.chmod(0o755)
    kind.put_on_path(program.parent)
    kind.run(None, agent={"preset": "claude"}, budget={"usd": 1}, attempts=8, at_once=4)
    caps = [float(cap) for cap in (kind.lab.out / "caps").read_text().split()]
    assert caps == [0.25] * 4


@pytest.mark.slow
def test_a_failing_provider_is_rested_for_five_seconds_at_first(kind):
    before = datetime.now(UTC)
    kind.start(f"{replay('claude/http_500')}; exit 1", agent={"format": "claude"})
    until = kind.resting_until()
    assert 5 <= (until - before).total_seconds() <= 5 + (datetime.now(UTC) - before).total_seconds()
    assert [attempt.failure for attempt in kind.attempts()] == ["provider_error"]


@pytest.mark.slow
def test_a_provider_that_names_its_time_is_rested_until_then(kind):
    kind.start("echo 'Claude AI usage limit reached|4102444800'")
    assert kind.resting_until() == datetime(2100, 1, 1, tzinfo=UTC)


@pytest.mark.slow
def test_a_failure_that_no_wait_mends_is_not_tried_again(kind):
    kind.run(f"{replay('claude/http_401')}; exit 1", agent={"format": "claude"})
    assert [attempt.failure for attempt in kind.attempts()] == ["auth"]


def test_the_api_and_the_page_show_the_same_steps(kind, client):
    kind.run(GOOD, gate="true")
    (attempt,) = kind.attempts()
    client.force_login(accounts.owner())
    of_run = client.get(kind.events_url()).json()["items"]
    of_attempt = client.get(f"/api/v1/attempts/{attempt.pk}/events").json()["items"]
    later = client.get(kind.events_url(), {"after": of_run[2]["seq"]}).json()["items"]
    page = client.get(attempt.get_absolute_url()).text
    shared = ["CreateWorktree", "RunSetup", "BuildPrompt", "InvokeAgent", "CaptureDiff", "RunTeardown", "Score"]
    assert [event["step"] for event in of_attempt if event["step"] in shared] == shared
    assert of_attempt == [event for event in of_run if event["iter"] == attempt.number]
    assert later == of_run[3:]
    assert [step for step in shared if f'class="done" data-step="{step}"' not in page] == []
