"""A real program hands work to agents of its own, which its output doesn't count."""

import pytest

from tests.agents.programs import tokens_of
from tests.support.lab import wait_for
from tests.support.models import Call, Say, Shell

LOWER = Shell("echo 99 > value.txt")


def delegate(name, task, child="helper"):
    """The steps that start a child agent and wait for it."""
    if name == "opencode":
        return [Call("task", {"description": "Help", "prompt": task, "subagent_type": "general"})]
    spawn = Call("spawn_agent", {"task_name": child, "message": task, "fork_turns": "none"}, "collaboration")
    return [spawn, Call("wait_agent", {}, "collaboration")]


each_program = pytest.mark.parametrize("name", ["codex", "opencode"])


@each_program
def test_a_childs_tokens_and_dollars_are_counted(lab, models, connect, name, sandbox):
    api = connect(name)
    models.script(api, *delegate(name, "The child's job"), Say("Done."))
    models.script(api, LOWER, Say("Lowered it."), when="The child's job")
    lab.experiment(None, n=2, agent={"preset": name} | sandbox)

    first, second = lab.run()

    assert first["outcome"] == "merged"
    assert tuple(map(sum, zip(tokens_of(first), tokens_of(second), strict=True))) == models.billed()
    assert not first["usage_is_partial"]
    bills = [exchange.bill for exchange in models.exchanges]
    if name == "opencode":  # at its prices for Claude Sonnet
        dollars = sum(3 * b.fresh + 0.3 * b.cache_read + 3.75 * b.cache_write + 15 * b.tokens.output for b in bills)
        assert first["usage"]["usd"] + second["usage"]["usd"] == pytest.approx(dollars / 1e6)


def test_a_grandchild_of_codex_is_counted(lab, models, connect):
    api = connect("codex")
    models.script(api, *delegate("codex", "The first job"), Say("Done."))
    models.script(api, *delegate("codex", "The second job"), Say("Passed it on."), when="The first job")
    models.script(api, LOWER, Say("Lowered it."), when="The second job")
    lab.experiment(None, agent={"preset": "codex"})

    [record] = lab.run()

    assert record["outcome"] == "merged"
    assert tokens_of(record) == models.billed()


@each_program
def test_a_child_that_would_work_for_ever_is_cut_at_the_cap(lab, models, connect, name):
    api = connect(name)
    models.script(api, *delegate(name, "The child's job"))
    models.script(api, LOWER, Shell("sleep 0.3"), when="The child's job")
    lab.experiment(None, agent={"preset": name}, budget={"attempt_tokens": 9000})

    [record] = lab.run()

    assert record["outcome"] == "merged"
    assert "reached its cap" in record["notes"]
    assert 9000 <= sum(tokens_of(record)) <= sum(models.billed())


@each_program
def test_a_childs_tokens_are_counted_after_the_runner_is_killed(lab, models, connect, name):
    api = connect(name)
    models.script(api, *delegate(name, "The child's job"), Shell("touch waiting; sleep 300"))
    models.script(api, LOWER, Say("Lowered it."), when="The child's job")
    lab.experiment(None, agent={"preset": name})
    runner = lab.spawn("run", "x")
    wait_for(lambda: list(lab.home.glob("checkouts/*/*/tree/waiting")))
    runner.kill()
    runner.wait()
    *ended, last = (exchange.bill.tokens.input for exchange in models.exchanges)
    lab.experiment("true")

    crashed = lab.run()[0]

    # A program may log a reply only once its command has ended.
    assert crashed["usage"]["input_tokens"] in (sum(ended), sum(ended) + last)
