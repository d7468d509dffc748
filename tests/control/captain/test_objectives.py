"""A card with an objective lands only with a proven gain, and luck doesn't win a contest."""

import json

import pytest

from control.services import external_cards
from runs.card.records.results import WorkerResult
from runs.card.settings.definition import parse_definition
from runs.errors import ConfigError
from tests.support.missions import DONE, PASS, card, definition, first, says, until
from tests.support.noisy import noisy

LOWER = {"command": "bash score.sh", "direction": "min"}
COUNTED = {"command": "echo >> $OUT/runs; bash score.sh", "direction": "min"}
IDLE = 'echo "$PAWL_ATTEMPT $PAWL_LANE" > note'
ONCE = {"max_attempts": 1}


def sets(value):
    return f"echo {value} > value.txt"


def by_lane(*commands):
    return f"case $PAWL_LANE in {' '.join(f'{lane}) {each};;' for lane, each in enumerate(commands, 1))} esac"


def lucky(lab, when="test -e note"):
    """A noisy scorer whose first run on such a change is far better than any other."""
    noisy(lab, name="plain")
    lab.commit({"score.sh": f"if {when} && mkdir $OUT/luck 2>/dev/null; then echo 40; else bash plain.sh; fi"})


def runs(bridge, name="runs"):
    return len((bridge.lab.out / name).read_text().splitlines())


def told(bridge):
    return " ".join(decision.summary for decision in bridge.mission.decisions.all())


def gain_of(bridge, key="a"):
    return bridge.card(key).load_progress().latest_measurement.objective


@pytest.mark.slow
def test_an_idle_change_with_a_lucky_first_sample_goes_back_and_a_real_gain_lands(bridge, client):
    lucky(bridge.lab)
    cards = [card("a", objective=LOWER)]
    assert bridge.run(first(IDLE, sets(70)), cards=cards, auditor=PASS, approval={"landing": True}) == "waiting"
    assert (bridge.lab.out / "luck").exists()
    assert bridge.ends() == ["work failed", "work complete", "review complete"]
    assert bridge.charged() == 1
    assert "lands only with a gain" in bridge.file(1)
    assert "bash score.sh" in bridge.file(1)
    assert "against the start's" in bridge.file(2)
    gain = gain_of(bridge)
    assert gain.gain.low < 30 < gain.gain.high
    assert gain.words in bridge.file(3)

    client.force_login(bridge.owner)
    pk = bridge.card().pk
    for page in (f"/cards/{pk}/", f"/cards/{pk}/change/", bridge.attempt(2).get_absolute_url()):
        assert f"from {gain.pairs} pairs of runs" in client.get(page).text
    assert client.get(f"/api/v1/cards/{pk}").json()["measurement"]["objective"]["finding"] == "gain"
    refused = client.get(f"/api/v1/attempts/{bridge.attempt(1).pk}").json()["evidence"]["measurement"]
    assert refused["objective"]["samples"][0] == 40

    before_landing = runs(bridge, "plain")
    assert bridge.answer("approve") == "completed"
    assert bridge.landed()["value.txt"] == "70"
    assert runs(bridge, "plain") == before_landing
    assert bridge.attempt(4).measurement.objective == gain


@pytest.mark.slow
def test_an_exact_scorer_is_cheap_and_min_gain_counts(bridge):
    cards = [card("a", objective=COUNTED | {"min_gain": "5%"})]
    assert bridge.run(first(sets(97), sets(90)), cards=cards) == "completed"
    assert "less than min_gain" in bridge.file(2)
    assert bridge.landed() == {"value.txt": "90"}
    assert runs(bridge) == (1 + 5) + 1 + (3 + 1)  # the start; a loser; a winner, and the start once more


@pytest.mark.slow
def test_the_two_runs_of_a_pair_share_a_seed_that_no_other_pair_has(bridge):
    scorer = "v=$(bash score.sh); echo $PAWL_SEED $v >> $OUT/seeds; echo $((v + PAWL_SEED % 1000))"
    cards = [card("a", objective={"command": scorer, "direction": "min"})]
    assert bridge.run(sets(99), cards=cards) == "completed"
    assert gain_of(bridge).gain.value == 1
    seen = (bridge.lab.out / "seeds").read_text().splitlines()
    assert len(set(seen)) == len(seen)
    assert all(line.replace(" 99", " 100") in seen for line in seen)


@pytest.mark.slow
def test_max_samples_limits_the_pairs(bridge):
    noisy(bridge.lab)
    bridge.run(sets(99), cards=[card("a", objective=LOWER | {"max_samples": 3})], limits=ONCE)
    assert gain_of(bridge).pairs <= 3
    assert bridge.landed() == {}


@pytest.mark.slow
def test_an_implausible_gain_is_marked_for_the_auditor_and_for_people(bridge, client):
    bridge.run(sets(3), cards=[card("a", objective=LOWER)], auditor=PASS, approval={"landing": True})
    assert "twenty times better" in bridge.file(2)
    client.force_login(bridge.owner)
    for page in ("", "change/"):
        assert "Implausible." in client.get(f"/cards/{bridge.card().pk}/{page}").text


@pytest.mark.slow
def test_a_start_with_no_score_is_found_before_the_worker_runs(bridge):
    cards = [card("a", objective={"command": "cat absent.txt", "direction": "min"})]
    assert bridge.run("touch $OUT/paid", cards=cards) == "waiting"
    assert "no score for the code that the card starts from" in bridge.question().text
    assert not (bridge.lab.out / "paid").exists()
    assert bridge.charged() == 0


@pytest.mark.slow
def test_a_gain_that_another_card_has_landed_meanwhile_is_not_credited_twice(bridge):
    objective = {"command": "if ls fast-* >&2; then echo 50; else echo 100; fi", "direction": "min"}
    worker = f"test $PAWL_CARD = a || {{ {until('go')}; }}; touch fast-$PAWL_CARD"
    bridge.submit(worker, cards=[card(key, objective=objective) for key in "ab"], limits=ONCE)
    bridge.until(lambda: bridge.states()["a"] == "done")
    (bridge.lab.out / "go").touch()
    assert bridge.settle() == "waiting"
    assert [each.outcome for each in bridge.card("b").attempts.all()] == ["complete", "failed"]
    assert "50 against the start's 50" in bridge.question().text
    assert list(bridge.landed()) == ["fast-a"]


@pytest.mark.slow
@pytest.mark.parametrize(("other", "status"), [(-30, "completed"), (-5, "waiting")])
def test_it_is_the_lanes_together_that_must_gain(bridge, other, status):
    objective = {"command": "cat value.txt *.part | awk '{ sum += $1 } END { print sum }'", "direction": "min"}
    lanes = [{"id": "1", "paths": ["1.part"]}, {"id": "2", "paths": ["2.part"]}]
    worker = by_lane("echo 10 > 1.part", f"echo {other} > 2.part")
    assert bridge.run(worker, cards=[card("a", lanes=lanes, objective=objective)], limits=ONCE) == status
    assert bridge.ends()[:2] == ["work complete"] * 2
    assert gain_of(bridge).gain.value == -10 - other


@pytest.mark.slow
def test_it_is_a_pipelines_last_writing_phase_that_must_gain(bridge):
    phases = [{"name": "prepare"}, {"name": "build"}, {"name": "check", "writes": False}]
    worker = f"case $PAWL_PHASE in prepare) {sets(120)};; build) {sets(80)};; esac; {DONE}"
    cards = [card("a", pipeline="p", objective=LOWER)]
    assert bridge.run(worker, cards=cards, pipelines={"p": {"phases": phases}}) == "completed"
    assert [attempt.score for attempt in bridge.mission.attempts.all()] == [None, 80, None, None]
    assert gain_of(bridge).start_score == 100


@pytest.mark.slow
@pytest.mark.parametrize(("value", "landed"), [(90, {"value.txt": "90"}), (110, {})])
def test_a_script_must_gain_too(bridge, value, landed):
    bridge.run(cards=[card("a", script=sets(value), objective=LOWER)], limits=ONCE)
    assert bridge.landed() == landed


@pytest.mark.slow
def test_an_outside_agents_commit_must_gain_too(bridge):
    bridge.submit(cards=[card("a", executor="external", objective=LOWER)])
    bridge.lab.git("checkout", "-qb", "theirs")
    for value in (110, 90):
        bridge.until(lambda: bridge.card().load_progress().offered)
        commit = bridge.lab.commit({"value.txt": f"{value}\n"})
        external_cards.report(bridge.card(), commit, WorkerResult(result="phase_complete"), by=bridge.owner)
        bridge.until(lambda: bridge.charged() == 1)
    bridge.until(lambda: bridge.mission.status == "completed")
    assert "worse by 10" in bridge.attempt(1).notes
    assert bridge.landed() == {"value.txt": "90"}


@pytest.mark.slow
def test_work_that_a_person_calls_done_must_gain_as_it_lands(bridge):
    bridge.run(f"{sets(110)}; {says(result='nothing_to_do')}", cards=[card("a", objective=LOWER)], limits=ONCE)
    assert bridge.answer("done") == "waiting"
    assert bridge.ends()[-1] == "land failed"
    assert bridge.landed() == {}


@pytest.mark.slow
def test_a_runner_that_dies_while_it_measures_costs_no_agents_work(bridge):
    dies = "if test -e note && mkdir $OUT/died 2>/dev/null; then kill -9 $(cat $OUT/runner); fi; bash score.sh"
    worker = f"echo $PPID >> $OUT/runner; {IDLE}; {sets(90)}; {DONE}"
    assert bridge.run(worker, cards=[card("a", objective={"command": dies, "direction": "min"})]) == "completed"
    assert "The runner died" in bridge.file(1, "events.jsonl")
    assert runs(bridge, "runner") == 1
    assert gain_of(bridge).is_proven


@pytest.mark.slow
def test_a_lucky_sample_does_not_win_a_contest(bridge):
    lucky(bridge.lab)
    worker = by_lane(IDLE, sets(88), sets(75))
    assert bridge.run(worker, cards=[card("a", best_of=3, objective=LOWER)]) == "completed"
    assert (bridge.lab.out / "luck").exists()
    assert bridge.landed() == {"value.txt": "75"}
    assert "Try 3 wins, by its score" in told(bridge)


@pytest.mark.slow
def test_the_starts_noise_does_not_choose_between_two_large_gains(bridge):
    """The machine is a fifth slower from the moment that the worse try is measured for the second time."""
    noisy(bridge.lab, name="plain")
    scorer = """
        v=$(cat value.txt); noisy=$(bash plain.sh); slow=1; test $(grep -cx 5 $OUT/plain) -lt 2 || slow=1.2
        awk "BEGIN { print $v * $slow * (1 + ($noisy - $v) / 100) }"
    """
    bridge.lab.commit({"score.sh": scorer})
    cards = [card("a", best_of=2, paths=["value.txt"], objective=LOWER)]
    assert bridge.run(by_lane(sets(1), sets(5)), cards=cards, limits={"max_parallel": 1}) == "completed"
    better, worse = (bridge.attempt(number).measurement.objective for number in (1, 2))
    assert worse.gain.value > better.gain.value
    assert bridge.landed() == {"value.txt": "1"}


@pytest.mark.slow
@pytest.mark.parametrize("auditor", [None, says(verdict="DONE", winner=2)])
def test_tries_that_noise_cant_tell_apart_are_left_to_the_auditor_or_a_person(bridge, auditor):
    lucky(bridge.lab)
    bridge.run(IDLE, cards=[card("a", best_of=2, reviews=0, objective=LOWER)], auditor=auditor)
    asked = bridge.file(3) if auditor else bridge.question().text
    assert asked.count("pairs of runs") == 2
    assert "wins, by its score" not in told(bridge)
    if not auditor:
        bridge.answer("2")
    assert bridge.landed() == {"note": "1 2"}


@pytest.mark.slow
def test_of_tries_that_all_cost_something_the_clearly_cheapest_wins_and_claims_no_gain(bridge):
    noisy(bridge.lab)
    assert bridge.run(by_lane(sets(150), sets(120)), cards=[card("a", best_of=2, objective=LOWER)]) == "completed"
    assert bridge.landed() == {"value.txt": "120"}
    assert gain_of(bridge).verdict == "There is no gain."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise", "values", "landed"), [(0, (121, 120), "120"), (5, (150, 120), "120"), (5, (120, 120), None)]
)
def test_a_contest_whose_start_has_no_score(bridge, noise, values, landed):
    noisy(bridge.lab, noise)
    objective = {"command": "test -e note && bash score.sh", "direction": "min"}
    bridge.run(f"{IDLE}; {by_lane(*map(sets, values))}", cards=[card("a", best_of=2, objective=objective)])
    assert bridge.landed().get("value.txt") == landed
    assert "No gain is claimed" in told(bridge)


@pytest.mark.slow
def test_a_noisy_try_is_not_taken_at_its_word_because_the_start_is_exact(bridge):
    noisy(bridge.lab)
    objective = {"command": "if test -e note; then bash score.sh; else echo 10; fi", "direction": "min"}
    assert bridge.run(IDLE, cards=[card("a", best_of=2, objective=objective)]) == "waiting"
    assert bridge.question().kind == "choose"


@pytest.mark.slow
def test_the_tries_of_an_exact_scorer_share_what_is_learnt_of_the_start(bridge):
    cards = [card("a", best_of=3, objective=COUNTED)]
    assert bridge.run(by_lane(sets(110), sets(90), sets(120)), cards=cards) == "completed"
    assert runs(bridge) <= 5 + 2 + 5 + 2
    assert json.loads(bridge.file(2, "result.json"))["measurement"]["objective"]["gain"]["value"] == 10


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"objective": LOWER | {"min_gain": "much"}}, "is not a gain"),
        ({"objective": LOWER | {"max_samples": 1}}, "max_samples"),
        ({"objective": LOWER, "lanes": [{"id": "x", "writes": False}]}, "changes nothing, so it can't gain"),
        ({"objective": LOWER, "pipeline": "read"}, "changes nothing, so it can't gain"),
    ],
)
def test_an_objective_that_cant_be_met_is_refused(keys, words):
    text = definition(cards=[card("a", **keys)], pipelines={"read": {"phases": [{"writes": False}]}})
    with pytest.raises(ConfigError, match=words):
        parse_definition(text, "mission.toml")
