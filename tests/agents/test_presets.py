"""Each real program, through its preset, from the prompt to the merge."""

import pytest
from genai_prices import Usage, calc_price

from tests.agents.programs import APIS, KEY, tokens_of
from tests.support.lab import need
from tests.support.models import Say, Shell, Write

LOWER = Shell("echo 99 > value.txt")
MODELS = {
    "claude": "claude-haiku-4-5",
    "codex": "gpt-5-codex",
    "gemini": "gemini-2.5-pro",
    "opencode": "anthropic/claude-haiku-4-5",
}

each_program = pytest.mark.parametrize("name", APIS)


def list_price(exchange):
    bill = exchange.bill
    usage = Usage(input_tokens=bill.tokens.input, cache_read_tokens=bill.cache_read, output_tokens=bill.tokens.output)
    return float(calc_price(usage, exchange.request.model).total_price)


@each_program
def test_an_edit_is_merged_with_the_tokens_that_were_billed(lab, models, connect, name, sandbox):
    models.script(connect(name), LOWER, Write("notes.txt", "less\n"), Say("Lowered it."), when="# Lower the value")
    lab.experiment(None, agent={"preset": name} | sandbox)

    [record] = lab.run()

    assert (record["outcome"], record["score"], record["summary"]) == ("merged", 99, "Lowered it.")
    assert lab.kept_paths() == ["notes.txt", "value.txt"]
    # That takes in Gemini CLI's calls to choose a model, and would take in opencode's unreported one for a title.
    assert tokens_of(record) == models.billed()
    assert record["cost_basis"] == ("billed" if name in ("claude", "opencode") else "estimated")
    if record["cost_basis"] == "estimated":
        assert record["usage"]["usd"] == pytest.approx(sum(map(list_price, models.exchanges)))


@each_program
def test_both_kinds_of_tool_can_write_the_exchange_folder_of_an_awkward_home(lab, models, connect, name, sandbox):
    lab.env["PAWL_HOME"] = str(lab.base / "Pawl's home")
    steps = (
        Write("../exchange/tens", "4\n"),
        Shell("echo 2 > ../exchange/ones && cat ../exchange/tens ../exchange/ones | tr -d '\\n' > value.txt"),
        Say("Done."),
    )
    models.script(connect(name), *steps)
    lab.experiment(None, agent={"preset": name} | sandbox)

    [record] = lab.run()

    assert (record["outcome"], record["score"]) == ("merged", 42), models.exchanges[-1].request.results


@each_program
def test_the_sandbox_holds_the_programs_shell(lab, models, connect, name):
    need("bwrap")
    command = f"echo 99 > value.txt; touch $OUT/escaped; cat {lab.folder}/program.md > seen.txt"
    models.script(connect(name), Shell(command), Say("Done."))
    lab.experiment(None, agent={"preset": name, "sandbox": True})

    lab.run()

    assert (lab.kept(), lab.kept("seen.txt")) == ("99", "")
    assert not (lab.out / "escaped").exists()


@each_program
def test_the_stated_model_is_asked_and_a_key_that_it_repeats_is_not_stored(lab, models, connect, name):
    models.script(connect(name), LOWER, Say(f"The key is {KEY}."))
    lab.experiment(None, agent={"preset": name, "model": MODELS[name]})

    lab.run()

    assert {exchange.request.model for exchange in models.exchanges} == {MODELS[name].removeprefix("anthropic/")}
    assert "The key is" in lab.artifact(1, "agent.stdout")
    assert [path for path in lab.folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()] == []
