"""The rules of a card's steps, with no database, git or process."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

import pytest

from control.captain.decide import decide
from control.captain.remainders import remainder_of
from control.captain.snapshot import Card, MissionSnapshot, OpenAttempt
from control.models import TaskCard
from control.models.progress import MissionState, Progress
from control.models.step_outline import outline
from control.models.step_progress import FailedStep, FinishedStep, with_remainders
from runs.card.records.packet import End, Report
from runs.card.records.step_orders import StepOrder
from runs.card.settings.card_steps import walk
from runs.card.settings.definition import parse_definition
from runs.card.settings.spec import CardSpec
from runs.errors import ConfigError
from runs.toml_schema import validate_strictly
from tests.support.card_steps import in_steps, step
from tests.support.missions import PASS, definition

TREE = in_steps("one", step("group", step("two"), step("three")), "four")


class OnPaper:
    """Feeds reports and answers to the captain's rules, and notes what they order."""

    def __init__(self, card, **keys):
        settings = parse_definition(definition(cards=[card], auditor=PASS, **keys), "test")
        written = TaskCard.columns(settings.cards[0])["written"]
        self.cards = {"a": Card(1, "a", "Card a", "working", written=written)}
        self.snapshot = MissionSnapshot(datetime.now(UTC), 1, "b", 1, "active", settings, MissionState(), "tip", {})
        self.numbers = count(1)
        self.orders = []

    def play(self, script):
        """Each word is an attempt's end, or an answer that ends in "!". Returns the last decision."""
        for word in script.split():
            if word.endswith("!"):
                self._decide(questions=[replace(self.last.questions[0], choice=word[:-1], by="Bea")])
                continue
            (packet,) = self._decide().orders or self._decide().orders  # a person's "done" takes a decision more
            self.orders.append(packet)
            number = next(self.numbers)
            commit = None if word == "nothing_to_do" else f"c{number}"
            report = Report(end=End(word), notes=f"finding {number}", commit=commit)
            self._decide(attempts=[OpenAttempt(number, number, "a", packet.kind, base="tip", report=report)])
        return self.last

    @property
    def ordered(self):
        return " ".join(packet.card_step or packet.phase_name for packet in self.orders)

    def _decide(self, **rows):
        self.last = decide(replace(self.snapshot, cards=self.cards, **rows))
        self.cards = {"a": replace(self.cards["a"], remembered=self.last.progress.model_dump_json())}
        return self.last


OK = "complete"


@pytest.mark.parametrize(
    ("script", "ordered", "rest"),
    [
        (f"{OK} " * 6, "one two three four audit land", None),
        (f"failed {OK} gate_red {OK} failed {OK} {OK} {OK} {OK}", "one one two two three three four audit land", None),
        (f"{OK} {OK} {OK} {OK} retry {OK} {OK} {OK}", "one two three four audit build audit land", None),
        (f"{OK} " * 5 + f"conflict {OK} {OK} {OK}", "one two three four audit land build audit land", None),
        (f"{OK} blocked retry! " + f"{OK} " * 5, "one two two three four audit land", None),
        (f"{OK} failed failed {OK} {OK}", "one two two audit land", "group two three four"),
        (f"{OK} {OK} gate_red failed {OK} {OK}", "one two three three audit land", "group three four"),
        (f"{OK} {OK} {OK} blocked fail! {OK} {OK}", "one two three four audit land", "four"),
        (f"{OK} failed failed retry {OK} {OK} {OK}", "one two two audit build audit land", "group two three four"),
    ],
)
def test_what_is_ordered_and_what_is_left(script, ordered, rest):
    mission = OnPaper(TREE, limits={"max_attempts": 2})
    last = mission.play(script)
    assert mission.ordered == ordered
    assert last.final_state == "done"
    left = [" ".join(placed.key for placed in walk(proposal.spec.steps)) for proposal in last.proposals]
    assert left == ([rest] if rest else [])
    assert not any(proposal.is_approved for proposal in last.proposals)


@pytest.mark.parametrize(
    ("script", "kind", "choices"),
    [
        ("failed", "exhausted", "retry fail cancel"),
        ("nothing_to_do done! failed", "exhausted", "retry fail cancel"),
        (f"{OK} failed retry", "exhausted", "retry fail cancel"),
        ("blocked", "blocked", "retry cancel"),
        (f"{OK} blocked", "blocked", "retry fail cancel"),
        (f"{OK} nothing_to_do", "nothing_to_do", "retry done fail cancel"),
    ],
)
def test_when_a_person_is_asked(script, kind, choices):
    (question,) = OnPaper(TREE, limits={"max_attempts": 1}).play(script).questions
    assert question.kind == kind
    assert question.choices == choices.split()


@pytest.mark.parametrize("script", ["failed fail!", f"{OK} failed retry fail!"])
def test_a_card_with_nothing_fit_to_land_fails_and_has_no_remainder(script):
    last = OnPaper(TREE, limits={"max_attempts": 1}).play(script)
    assert last.final_state == "failed"
    assert last.proposals == []


def test_the_failed_steps_work_is_kept_out_of_all_that_follows():
    mission = OnPaper(TREE, gate="true", limits={"max_attempts": 1})
    mission.play(f"{OK} failed {OK}")
    assert mission.ordered == "one two combine"
    assert mission.orders[-1].work == {"": "c1"}


def test_a_step_fails_for_good_only_on_the_top_tier():
    mission = OnPaper(TREE, roles={"worker": {"tiers": ["cheap", "strong"]}}, limits={"max_attempts": 1})
    mission.snapshot = replace(mission.snapshot, tiers=frozenset(("cheap", "strong")))
    last = mission.play(f"{OK} failed failed")
    assert [packet.tier for packet in mission.orders] == ["cheap", "cheap", "strong"]
    assert last.progress.failed_step.finding == "finding 3"


def test_an_objective_is_measured_once_on_the_whole_change():
    mission = OnPaper(in_steps("one", "two", objective={"command": "score", "direction": "min"}))
    mission.play(f"{OK} {OK} {OK}")
    assert [packet.objective_is_due for packet in mission.orders] == [False, False, True]


def progress_with(finished, failed=None):
    return Progress(
        finished_steps=[FinishedStep(key=key) for key in finished.split()],
        failed_step=FailedStep(key=failed, finding="x" * 200_000, commit="c0ffee") if failed else None,
    )


@pytest.mark.parametrize(
    ("finished", "failed", "states"),
    [
        ("", None, "working waiting waiting waiting waiting"),
        ("one two", None, "done working done working waiting"),
        ("one two three", None, "done done done done working"),
        ("one", "two", "done failed failed deferred deferred"),
    ],
)
def test_the_outline(finished, failed, states):
    assert [row.state for row in outline(CardSpec(**TREE), progress_with(finished, failed))] == states.split()


@pytest.mark.parametrize(
    ("key", "taken", "new"),
    [("a", [], "a-rest"), ("a-rest", ["a-rest"], "a-rest-2"), ("k" * 80, [], "k" * 70 + "-rest")],
)
def test_a_remainder_inherits_its_cards_keys_and_could_have_been_written_by_a_person(key, taken, new):
    inherited = {"acceptance": "All.", "paths": ["src"], "reviews": 2, "labels": ["gpu"], "tests_first": True}
    spec = CardSpec(**TREE | inherited | {"key": key, "title": "t" * 300, "brief": "b" * 100_000, "needs": ["z"]})
    rest = remainder_of(spec, progress_with("one", "two"), taken)
    assert rest.key == new
    assert rest.needs == ["z", key]
    assert rest.model_dump(include=set(inherited)) == inherited
    assert validate_strictly(CardSpec, rest.model_dump(), "test") == rest


@pytest.mark.parametrize(
    ("key", "needs", "waits_for"),
    [("x", "b", "b"), ("x", "a b", "a r r2 b"), ("r", "a", "a"), ("r2", "a r", "a r")],
)
def test_what_a_card_waits_for(key, needs, waits_for):
    assert with_remainders(key, needs.split(), {"a": "r", "r": "r2"}.get) == waits_for.split()


@pytest.mark.parametrize(
    ("bounds", "allowed"),
    [([], "src/a.py src/a.md b.py"), ([["src"]], "src/a.py src/a.md"), ([["src"], ["**/*.py"]], "src/a.py")],
)
def test_a_step_is_held_within_its_groups(bounds, allowed):
    assert StepOrder(key="k", bounds=bounds).allowed_among(["src/a.py", "src/a.md", "b.py"]) == allowed.split()


def nested(levels):
    return step(f"s{levels}", *([nested(levels - 1)] if levels > 1 else []))


@pytest.mark.parametrize(
    ("card", "words"),
    [
        (in_steps("one", step("two", step("one"))), "two steps of the card a have the key “one”"),
        (in_steps(*(f"s{number}" for number in range(101))), "has 101 steps, and may have up to 100"),
        (in_steps(nested(7)), "the step “s1” of the card a is nested too deeply"),
        (in_steps(step("one", paths=["docs"]), paths=["src"]), "outside those of the card"),
        (in_steps(step("g", step("one", paths=["docs"]), paths=["src"])), "outside those of the step “g”"),
        (in_steps(step("g", step("one", path=["src"]))), "unknown key 'path' .* Did you mean 'paths'"),
        (in_steps(step("one", title="One")), "unknown key 'title' .* Write what a step is to do in its 'brief'.$"),
        (in_steps("one", gate="true"), "unknown key 'gate' .* Did you mean .* If it is meant for more than this one"),
        (in_steps({"brief": "No key."}), "steps 1.key: missing"),
        (in_steps("one", lanes=[{"id": "x"}]), "both lanes and steps"),
        (in_steps("one", best_of=2), "both best_of and steps"),
        (in_steps("one", script="make"), "both script and steps"),
        (in_steps("one", executor="external"), "both executor and steps"),
        (in_steps("one", pipeline="p"), "both steps and a pipeline"),
    ],
)
def test_steps_that_cant_be_worked_are_refused(card, words):
    with pytest.raises(ConfigError, match=words):
        parse_definition(definition(cards=[card]), "mission.toml")


def test_what_fail_does_is_said_outside_the_quotation():
    (question,) = OnPaper(TREE).play(f"{OK} blocked").questions
    assert "Fail gives up this step" in question.text.partition("\n")[0]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"steps": [step("one")]}, "write [[cards.steps]] below"),
        ({"lanes": [{"id": "x"}]}, "write [[cards.lanes]] below"),
        ({"roles": {"worker": {"tiers": []}}}, "tiers is empty. Name at least one"),
        ({"roles": {"worker": {"tier": ["cheap", "strong"]}}}, 'For several, write tiers = ["cheap", "strong"]'),
    ],
)
def test_a_slip_gets_the_advice_that_mends_it(keys, words):
    with pytest.raises(ConfigError) as refusal:
        parse_definition(definition(cards=[in_steps({"key": "no-brief"})], **keys), "mission.toml")
    assert words in str(refusal.value)
