"""The real programs resume their conversations, or start afresh, and are charged for each run alone."""

import shutil
from dataclasses import dataclass

import pytest

from runs.agents.budget import Caps
from runs.agents.settings import AgentSettings
from runs.agents.usage import Charge
from runs.attempt.agent import AgentNote, AgentRun, Allowance, spend_in
from runs.attempt.produce import Producer
from runs.attempt.resuming import Resumption
from tests.agents.programs import APIS
from tests.agents.test_child_agents import delegate
from tests.runs.attempt.conftest import checkouts  # noqa: F401
from tests.support.models import Refuse, Say, Shell
from tests.support.models.script import Tokens

each_program = pytest.mark.parametrize("name", APIS)
STORES = {
    "claude": ".claude/projects",
    "codex": ".codex/sessions",
    "gemini": ".gemini/tmp",
    "opencode": ".local/share/opencode",
}
TOO_LONG = {
    "claude": "prompt is too long: 1000001 tokens > 1000000 maximum",
    "codex": "Your input exceeds the context window of this model.",
    "gemini": "The input token count (1048577) exceeds the maximum number of tokens allowed (1048576).",
    "opencode": "prompt is too long: 200001 tokens > 200000 maximum",
}


@dataclass
class Turn:
    run: AgentRun
    workspace: object
    exchanges: list

    @property
    def conversation(self):
        return AgentNote.beside(self.workspace.logs).conversation

    @property
    def heard(self):
        """All that the user's side had said, by the last request."""
        return self.exchanges[-1].request.prompt

    @property
    def billed(self):
        bills = [exchange.bill.tokens for exchange in self.exchanges if exchange.bill]
        return Tokens(sum(bill.input for bill in bills), sum(bill.output for bill in bills))

    @property
    def counted(self):
        return Tokens(self.run.spend.usage.input_tokens, self.run.spend.usage.output_tokens)


@pytest.fixture
def talk(name, connect, models, request):
    """talk("ONE") runs the program, whose model takes `steps` or else makes the file ONE. `after` is a Turn."""
    api = connect(name)
    pool = request.getfixturevalue("checkouts")  # only now, since it replaces the environment

    def turn(word, *steps, after=None, slot="agent-0", sandbox=False, caps=None, writes=True, **keys):
        steps = steps or (Shell(f"touch {word}; mkdir -p sub; cd sub"), Say(f"Made {word}."))
        done = len(after.exchanges[-1].request.results) if after else 0
        models.script(api, *[steps[0]] * done, *steps, when=f"Next: {word}")
        models.script(api, *steps, when=f"Whole: {word}")
        seen = len(models.exchanges)
        workspace = pool.open(slot, sandbox=[] if sandbox else None)
        agent = AgentSettings(preset=name, sandbox=sandbox, **keys)
        resume = after and Resumption(after.conversation, f"Next: {word}")
        producer = Producer(workspace, lambda step: None, writes)
        run = producer.run_agent(agent, f"Whole: {word}", Allowance(120, caps or Caps()), number=1, resume=resume)
        workspace.close()
        return Turn(run, workspace, models.exchanges[seen:])

    return turn


def made(lab, word):
    """The slots whose checkout has this file."""
    return [path.relative_to(lab.home).parts[2] for path in lab.home.glob(f"checkouts/*/*/tree/**/{word}")]


def as_if_killed(turn):
    """What the turn's files would tell, had its runner died before it could settle."""
    logs = turn.workspace.logs
    note = AgentNote.beside(logs).model_copy(update={"spend": None, "so_far": Charge()})
    (logs / "agent.json").write_text(note.model_dump_json())
    usage = spend_in(logs, Charge()).usage
    return Tokens(usage.input_tokens, usage.output_tokens)


@each_program
def test_three_turns_are_one_conversation_and_each_is_charged_alone(lab, name, talk, sandbox):
    slots = ["agent-0"] * 3 if name == "opencode" else ["agent-0", "agent-1", "agent-2"]
    first = talk("ONE", slot=slots[0], **sandbox)
    second = talk("TWO", after=first, slot=slots[1], **sandbox)
    assert made(lab, "TWO") == [slots[1]]
    third = talk("THREE", after=second, slot=slots[2], **sandbox)

    assert made(lab, "THREE") == [slots[2]]
    assert third.run.start.resumed == second.conversation
    assert third.run.last_message == "Made THREE."
    assert all(words in third.heard for words in ("Whole: ONE", "Next: TWO", "Next: THREE"))
    assert "Whole: THREE" not in third.heard
    for turn in (first, second, third):
        assert turn.counted == turn.billed
        assert turn.run.spend.usage.usd == pytest.approx(first.run.spend.usage.usd, rel=0.3)
        assert not turn.run.spend.usage_is_partial
        assert as_if_killed(turn) == turn.billed


@each_program
def test_a_readers_fork_writes_nothing_and_leaves_the_conversation_as_it_was(lab, talk):
    first = talk("ONE")
    asked = talk("ASKED", after=first, writes=False)
    assert made(lab, "ASKED") == []
    second = talk("TWO", after=first)

    assert "Whole: ONE" in asked.heard
    assert asked.counted == asked.billed
    assert "Whole: ONE" in second.heard
    assert "ASKED" not in second.exchanges[-1].request.body
    assert second.counted == second.billed


@pytest.mark.parametrize("name", ["opencode"])
def test_opencode_starts_afresh_in_another_checkout(lab, talk):
    second = talk("TWO", after=talk("ONE"), slot="agent-1")

    assert "only in the checkout that it had" in second.run.start.why_afresh
    assert made(lab, "TWO") == ["agent-1"]
    assert "ONE" not in second.heard
    assert second.counted == second.billed


@each_program
def test_a_deleted_conversation_is_followed_by_one_fresh_start(lab, name, talk):
    first = talk("ONE")
    shutil.rmtree(lab.base / STORES[name])

    second = talk("TWO", after=first)

    assert second.run.result.ok
    assert second.run.start.why_afresh
    assert [type(each.step) for each in second.exchanges if not each.request.is_aside] == [Shell, Say]
    assert "ONE" not in second.heard
    assert second.counted == second.billed


@each_program
def test_a_conversation_that_grows_too_long_is_followed_by_a_fresh_start_and_both_are_charged(lab, name, talk):
    lab.env |= {"DISABLE_COMPACT": "1", "OPENCODE_DISABLE_AUTOCOMPACT": "1"}  # or these two would mend it themselves

    def overflow(request):
        return Refuse(400, TOO_LONG[name]) if "Next: TWO" in request.prompt else Say("Done afresh.")

    second = talk("TWO", Shell("echo try >> TRIES"), overflow, after=talk("ONE"))

    assert second.run.start.why_afresh == "its conversation had grown too long", second.run.failure_message("it")
    assert second.run.last_message == "Done afresh."
    assert (second.workspace.cwd / "TRIES").read_text() == "try\ntry\n"
    assert second.counted == second.billed
    assert as_if_killed(second) == second.billed


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])  # opencode waits it out
def test_a_rate_limit_is_not_a_failed_resume(talk):
    second = talk("TWO", Refuse(429, "Too Many Requests"), after=talk("ONE"))

    assert second.run.fault.failure == "rate_limited"
    assert second.run.start.resumed
    assert second.run.spend.charged.tokens == sum(second.billed)


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])  # Gemini CLI tells nothing until it ends
def test_a_cap_counts_only_this_turn_while_it_runs(talk):
    first = talk("ONE", *[Shell("true")] * 6, Say("Done."))
    slowly = (Shell("sleep 1"), Shell("sleep 1"), Say("Done."))
    caps = Caps(usd=first.run.spend.charged.usd * 0.8, tokens=int(sum(first.billed) * 0.8))

    within = talk("TWO", *slowly, after=first, caps=caps)
    endless = talk("THREE", Shell("sleep 0.3"), after=within, caps=Caps(tokens=5000))

    assert within.run.result.ok
    assert "reached its cap" in endless.run.result.stop_reason
    assert endless.run.start.resumed
    assert 5000 <= sum(endless.counted) <= sum(endless.billed)


@pytest.mark.parametrize("name", ["codex", "opencode"])
def test_each_turn_is_charged_for_its_own_child_agents(name, models, talk):
    models.script(APIS[name], Shell("true"), Say("Helped."), when="The child's job")
    first = talk("ONE", *delegate(name, "The child's job"), Say("Done."))
    second = talk("TWO", *delegate(name, "The child's job", "second"), Say("Done."), after=first)

    assert second.run.start.resumed
    assert any("The child's job" in exchange.request.prompt for exchange in second.exchanges)
    assert second.counted == second.billed
    assert not second.run.spend.usage_is_partial
