"""Questions to agents, with real runners, git and rows."""

import os
import signal
from datetime import timedelta

import pytest
from django.utils import timezone

from control.fleet import projector
from control.fleet.inquiries.queue import InquiryQueue
from control.models import Attempt, AuditEntry, Inquiry, Route, Worker
from control.models.totals import total_spend
from control.services import fleet, inquiries, missions, rebuild, spending
from runs.errors import ConflictError, InterruptError
from runs.scoring import machine_lock
from tests.support.asking import ANSWER, PRICED, asked_or, codex_says
from tests.support.card_steps import in_steps
from tests.support.lab import LOWER, is_alive, need_sandbox, wait_for
from tests.support.missions import DONE, PASS, WRITE, card, first, says, until

pytestmark = pytest.mark.slow

WORK = f"{WRITE}; echo 'I chose a file.'; {DONE}"
HANG = 'echo "So far"; echo "$$ $PPID" >> $OUT/pids; sleep 600'


@pytest.fixture
def api(bridge, client):
    client.force_login(bridge.owner)

    def call(path, body=None, code=200):
        url = f"/api/v1/{path}"
        reply = client.get(url) if body is None else client.post(url, body, content_type="application/json")
        assert reply.status_code == code, reply.content
        return reply.json()

    return call


def turn_until(bridge, inquiry, condition):
    def turned():
        bridge.engine.tick()
        Worker.objects.update(beat_at=timezone.now())
        inquiry.refresh_from_db()
        return condition()

    wait_for(turned, 90)
    return inquiry


def ended(bridge, inquiry):
    return turn_until(bridge, inquiry, lambda: inquiry.ended_at and not inquiry.is_tended)


def ask(bridge, about, text="Why?"):
    return inquiries.ask(about, text, by=bridge.owner)


def answered(bridge, about, text="Why?"):
    return ended(bridge, ask(bridge, about, text))


def experiment_of(bridge):
    projector.discover(bridge.project)
    experiment = bridge.project.experiments.get()
    projector.sync(experiment)
    return experiment


def verdicts(bridge):
    """All that a question must leave as it is."""
    bridge.mission.refresh_from_db()
    card = bridge.card()
    git = bridge.lab.git
    run = (bridge.mission.status, bridge.mission.tip, bridge.mission.course, bridge.mission.decisions.count())
    return run, card.state, card.progress, bridge.ends(), git("for-each-ref"), git("status", "--porcelain")


def test_a_landed_card_is_asked_about_and_nothing_changes(bridge, lab, api, client):
    meddle = f"cat a.txt; echo junk > a.txt; touch new.txt; git add .; git commit -qm junk; {says(result='failed')}"
    bridge.run(asked_or(f"{ANSWER}; {meddle}", WORK), auditor=PASS)
    before = verdicts(bridge)
    card = bridge.card()

    posted = api(f"cards/{card.pk}/ask", {"text": "Why <i>a file</i>?"}, 201)
    clicked_again = api(f"cards/{card.pk}/ask", {"text": "Why <i>a file</i>?\r\n"}, 201)
    followed_up = api(f"attempts/{bridge.attempt(1).pk}/ask", {"text": "And then?"}, 201)
    ended(bridge, Inquiry.objects.get(pk=followed_up["id"]))
    rebuild.rebuild()

    assert clicked_again["id"] == posted["id"]
    shown = api(f"cards/{card.pk}")["inquiries"]
    assert [(each["state"], each["answer"]) for each in shown] == [("answered", "Because <b>so</b>.\n1")] * 2
    assert shown == api(f"cards/{card.pk}/inquiries")["items"] == api(f"attempts/{posted['attempt_id']}")["inquiries"]
    first_prompt, second_prompt = (lab.out / "prompts").read_text().split("# A question about your work")[1:]
    for part in ("The goal.", "Do a.", "+++ b/a.txt", "I chose a file.", "Why <i>a file</i>?"):
        assert part in first_prompt
    assert "Because <b>so</b>." in second_prompt
    assert verdicts(bridge) == before
    assert list((lab.home / "inquiries").iterdir()) == []
    assert AuditEntry.objects.filter(action="inquiry.asked", actor=str(bridge.owner)).count() == 2
    page = client.get(card.get_absolute_url()).content.decode()
    assert "Because &lt;b&gt;so&lt;/b&gt;." in page
    assert "<i>a file" not in page
    with pytest.raises(ConflictError, match="Attempt 3 ran no agent"):
        ask(bridge, bridge.attempt(3))


def test_a_card_at_work_is_asked_about_and_its_rework_never_sees_the_question(bridge, lab):
    look = f"cat > $OUT/rework; grep -rs xyzzy .. >> $OUT/rework; {WORK}"
    worker = first(f"echo > $OUT/working; {until('go')}; {WORK}", look)
    auditor = first(says(verdict="RETRY", feedback="Again."), PASS)
    bridge.submit(asked_or(f"{ANSWER}; echo xyzzy > cache", worker), auditor=auditor, keep_paths=["cache"])
    bridge.started("working")

    inquiry = answered(bridge, bridge.card(), "What is xyzzy?")
    (lab.out / "go").touch()

    assert inquiry.state == "answered"
    assert bridge.settle() == "completed"
    assert "Again." in (lab.out / "rework").read_text()
    assert "xyzzy" not in (lab.out / "rework").read_text()


def test_it_is_charged_to_the_mission_and_the_route_and_refused_with_the_reason(bridge, api):
    command = f"{codex_says('Because.')}; " + asked_or("true", f"{WRITE}; {DONE}")
    route = {"name": "cheap", "tier": "low", "agent": {"command": command, "stdin": "prompt", **PRICED}}
    fleet.save_route(route, by=bridge.owner)
    bridge.run({"tier": "low"}, limits={"usd": 3})
    card = bridge.card()

    inquiry = answered(bridge, card)

    assert (inquiry.answer, inquiry.usd, inquiry.route) == ("Because.", 1, "cheap")
    assert api(f"missions/{bridge.mission.pk}")["spent"]["usage"]["usd"] == 2
    assert api("runs")["items"][0]["usd"] == 2
    report = spending.report(spending.SpendQuery(), timezone.now().date())
    assert [(row.name, row.usd) for row in report.routes if row.usd] == [("cheap", 2)]
    assert report.total.attempts == Attempt.objects.exclude(role="").count()

    def refusal():
        return api(f"cards/{card.pk}/ask", {"text": "Why not?"}, 409)["detail"]

    fleet.save_route({**route, "budget": {"usd": 2}}, by=bridge.owner)
    assert "cheap has spent its budget for 24 hours, $2.00 of $2.00" in refusal()
    fleet.save_route(route, by=bridge.owner)
    queued = ask(bridge, card)
    fleet.switch_route(Route.objects.get(), on=False, by=bridge.owner)
    assert "cheap is off" in refusal()
    assert "cheap is off" in ended(bridge, queued).note
    fleet.remove_route(Route.objects.get(), by=bridge.owner)
    assert "has been removed" in refusal()
    fleet.save_route(route, by=bridge.owner)
    answered(bridge, card)
    assert "spent its budget ($3.00 of $3.00)" in refusal()
    assert bridge.settle() == "completed"


def test_a_whole_answer_that_passes_what_is_left_is_answered(bridge, client):
    command = f"{codex_says('Because.')}; " + asked_or("sleep 600", f"{WRITE}; {DONE}")
    bridge.run({"command": command, "stdin": "prompt", **PRICED}, limits={"usd": 1.25})
    client.force_login(bridge.owner)
    assert "which has $0.25 left" in client.get(bridge.card().get_absolute_url()).text

    inquiry = answered(bridge, bridge.card())

    assert (inquiry.state, inquiry.answer, inquiry.usd) == ("answered", "Because.", 1)
    assert inquiry.note == "The answer is whole, but it reached its cap ($1.00 of $0.25)."


def test_it_takes_a_place_on_its_route(bridge, lab):
    agent = {"command": asked_or(HANG, WORK), "stdin": "prompt"}
    fleet.save_route({"name": "cheap", "tier": "low", "agent": agent, "max_at_once": 1}, by=bridge.owner)
    bridge.run({"tier": "low"})
    inquiry = ask(bridge, bridge.card())
    turn_until(bridge, inquiry, lambda: inquiry.answer)

    bridge.submit({"tier": "low"})

    bridge.until(lambda: "at its limit of 1 at once" in bridge.mission.status_message)
    inquiries.stop(inquiry, by=bridge.owner)
    assert bridge.settle() == "completed"


def test_a_stop_a_dead_runner_and_a_silent_worker_each_end_it_once(bridge, lab, api):
    bridge.run(asked_or(HANG, WORK))

    def hanging():
        inquiry = ask(bridge, bridge.card())
        turn_until(bridge, inquiry, lambda: inquiry.answer and len(pids()) == Inquiry.objects.count())
        return inquiry

    def pids():
        return [[int(pid) for pid in line.split()] for line in lab.noted("pids").splitlines()]

    stopped = hanging()
    api(f"inquiries/{stopped.pk}/stop", {})
    ended(bridge, stopped)
    died = hanging()
    os.kill(pids()[-1][1], signal.SIGKILL)
    ended(bridge, died)
    lost = hanging()
    InquiryQueue(timezone.now).reclaim(timezone.now() + timedelta(minutes=5))
    ended(bridge, lost)

    assert (stopped.state, stopped.note) == ("stopped", f"{bridge.owner} stopped it.")
    assert (died.state, died.note) == ("failed", "Its runner died before the answer was whole. Ask again.")
    assert lost.state == "failed"
    assert "went silent" in lost.note
    assert [each.answer for each in (stopped, died, lost)] == ["So far"] * 3
    assert [is_alive(agent) for agent, _ in pids()] == [False] * 3
    assert "ended already" in api(f"inquiries/{stopped.pk}/stop", {}, 409)["detail"]


def test_each_way_in_which_an_agent_fails_is_told_without_a_secret(bridge, lab):
    cases = {
        "slow": ("sleep 600", "failed", "The agent ran out of time after 3s"),
        "mute": ("true", "failed", "The agent ended without a word."),
        "broken": ('echo "no $API_KEY" >&2; exit 3', "failed", "The agent exited 3:\nno [redacted]"),
        "limited": ("echo 'Claude AI usage limit reached|4102444800'; exit 1", "failed", "The provider failed"),
        "leaky": ('echo "It is $API_KEY"', "answered", ""),
    }
    branches = " ".join(f"{name}*) {command};;" for name, (command, _, _) in cases.items())
    worker = {"command": asked_or(f"case $(tail -n 1) in {branches} esac", WORK), "env": {"API_KEY": "sk-0123456789"}}
    bridge.run(worker, limits={"attempt_timeout": "3s"})

    for name, (_, state, note) in cases.items():
        inquiry = answered(bridge, bridge.card(), f"{name} sk-0123456789")
        assert inquiry.state == state, inquiry.note
        assert inquiry.note.startswith(note)

    assert (inquiry.text, inquiry.answer) == ("leaky [redacted]", "It is [redacted]")


def test_a_discarded_attempt_is_asked_about_in_its_sandbox_until_its_change_is_deleted(bridge, lab):
    need_sandbox()
    look = f"echo $PAWL_PHASE $(cat value.txt); touch {lab.repo}/escaped; ls {lab.repo}/.pawl/x; true"
    lab.experiment(asked_or(look, "echo 200 > value.txt"), agent={"sandbox": True})
    lab.run()
    attempt = experiment_of(bridge).attempts.get()
    files = {name: (lab.folder / name).read_bytes() for name in ("state.json", "iterations.jsonl", "events.jsonl")}

    from_the_tree = answered(bridge, attempt)
    lab.git("gc", "-q", "--prune=now")
    from_the_diff = answered(bridge, attempt)
    (attempt.folder / "changes.diff").unlink()

    assert [from_the_tree.answer, from_the_diff.answer] == ["ask 200"] * 2
    assert not (lab.repo / "escaped").exists()
    assert files == {name: (lab.folder / name).read_bytes() for name in files}
    assert "has been deleted" in inquiries.prospect(attempt).why_not


def test_an_experiments_own_budget_counts_it_until_a_fresh_run(bridge, lab):
    command = f"{codex_says('Because.')}; {asked_or('true', LOWER)}"
    lab.experiment(command, agent=PRICED, budget={"usd": 3})
    lab.run()
    experiment = experiment_of(bridge)

    answered(bridge, experiment.attempts.get())
    rebuild.rebuild()

    assert experiment_of(bridge).usd == 2
    assert "$2.00" in lab.pawl("status", "x").stdout
    lab.experiment(command, n=9, agent=PRICED, budget={"usd": 3})
    lab.pawl("resume", "x")
    assert len(lab.records()) == 2
    assert lab.state()["stop_message"] == "reached the budget ($3.00 of $3.00)"
    assert "spent its budget ($3.00 of $3.00)" in inquiries.prospect(experiment_of(bridge).attempts.first()).why_not
    assert len(lab.run("--fresh")) == 5
    assert experiment_of(bridge).usd == total_spend(experiment=experiment).usage.usd == 6


def test_it_waits_for_a_measurement_and_keeps_the_next_one_waiting(bridge, lab, monkeypatch):
    monkeypatch.setenv("PAWL_MEASURE_LOCK", str(lab.base))
    bridge.run(asked_or(HANG, WORK))
    told = []

    with machine_lock.alone(lambda: False, told.append):
        inquiry = ask(bridge, bridge.card())
        turn_until(bridge, inquiry, lambda: "waits for a measurement" in inquiry.note)
        assert not (lab.out / "pids").exists()
    turn_until(bridge, inquiry, lambda: inquiry.answer)

    with pytest.raises(InterruptError), machine_lock.alone(lambda: True, told.append):
        pass


def test_a_cancelled_missions_card_can_be_asked_about(bridge, lab):
    bridge.submit(asked_or("cat a.txt", f"{WRITE}; echo > $OUT/working; sleep 600"))
    bridge.started("working")
    missions.cancel(bridge.mission, by=bridge.owner)
    bridge.settle()
    before = verdicts(bridge)

    assert answered(bridge, bridge.card()).answer == "1"
    assert verdicts(bridge) == before


@pytest.mark.parametrize(
    "divided",
    [in_steps("one", "two"), card("a", lanes=[{"id": "one", "paths": ["one*"]}, {"id": "two", "paths": ["two*"]}])],
)
def test_a_cards_question_is_shown_its_whole_change(bridge, divided):
    writes = f'echo 1 > "$PAWL_STEP$PAWL_LANE.txt"; {DONE}'
    work = f'if [ "$PAWL_PHASE" = ask ]; then ls; cat {{prompt_file}}; else {writes}; fi'
    assert bridge.run(work, cards=[divided], gate="true") == "completed"

    answer = answered(bridge, bridge.card()).answer

    for name in ("one.txt", "two.txt"):
        assert name in answer.splitlines()
        assert f"+++ b/{name}" in answer
