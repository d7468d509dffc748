"""Correcting the gate and the setup of a mission that is under way."""

import json

import pytest

from control.models import AuditEntry, Question
from control.services import accounts
from runs.card.records.packet import Packet
from runs.durations import exact_duration, parse_duration
from tests.support.missions import DONE, WRITE, definition, until


def patch(api, bridge, code=200, **keys):
    return api(f"PATCH missions/{bridge.mission.pk}", keys, code=code)


def test_a_correction_is_stored_audited_and_reaches_a_queued_attempt(bridge, api):
    bridge.submit(gate="bash old.sh", setup="make", teardown="make clean")

    shown = patch(api, bridge, gate=" bash new.sh\r\n", gate_timeout="90s", teardown="")

    assert shown["gate"] == "bash new.sh"
    assert shown["gate_timeout"] == "1m 30s"
    assert shown["setup"] == "make"
    assert shown["teardown"] == ""
    packet = Packet.model_validate_json(bridge.attempt(1).packet)
    assert packet.checks.gate == "bash new.sh"
    assert packet.checks.gate_timeout == 90
    assert packet.checks.teardown == ""
    assert "bash new.sh" in packet.protection.commands
    assert "bash old.sh" not in packet.protection.commands
    entry = AuditEntry.objects.get(action="mission.corrected")
    assert entry.actor == "owner"
    assert "gate: bash new.sh (was: bash old.sh)" in entry.detail


def test_the_definition_never_shows_a_former_gate(bridge, api, client):
    keys = {"gate": "bash old.sh\n", "gate_timeout": "120 seconds"}
    bridge.submit(**keys)
    assert api(f"GET missions/{bridge.mission.pk}")["definition"] == definition(**keys)

    text = patch(api, bridge, gate="bash <new>.sh", setup="npm ci")["definition"]

    assert text.startswith("# Corrected since it was submitted: gate\n")
    assert "bash <new>.sh" in text
    page = client.get(f"/missions/{bridge.mission.pk}/definition/").text
    assert "old.sh" not in page
    assert "bash &lt;new&gt;.sh" in page
    assert "npm ci" in page


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"gate": "true", "gate_timeout": "soon"}, "'soon' is not a duration"),
        ({"setup_timeout": ""}, "is not a duration"),
        ({"setup": "a\0b"}, "NUL"),
        ({"gate": ["true"]}, "gate"),
        ({"gate": "true", "goal": "Another."}, "goal"),
    ],
)
def test_a_bad_correction_changes_nothing(bridge, api, keys, words):
    bridge.submit(gate="false")

    refusal = patch(api, bridge, 422, **keys)

    assert words in json.dumps(refusal)
    assert api(f"GET missions/{bridge.mission.pk}")["gate"] == "false"


def test_a_viewer_and_an_ended_mission_are_refused(bridge, api, client):
    bridge.submit(gate="false")
    api(f"POST missions/{bridge.mission.pk}/cancel")
    assert "has ended" in patch(api, bridge, 409, gate="true")["detail"]

    client.force_login(accounts.add_user("someone", "viewer"))
    assert "operator" in patch(api, bridge, 403, gate="true")["detail"]


def test_only_a_real_change_answers_and_only_questions_about_the_checks(bridge, api):
    bridge.submit(gate="false")
    api(f"POST missions/{bridge.mission.pk}/pause")
    for kind in ("checks", "machine", "base_red", "blocked"):
        Question.objects.create(mission=bridge.mission, card=bridge.card(), kind=kind, choices=["retry", "cancel"])

    patch(api, bridge, gate="false", gate_timeout="900s")
    assert Question.objects.unanswered().count() == 4

    patch(api, bridge, gate="true")
    assert dict(Question.objects.values_list("kind", "choice")) == {
        "checks": "retry",
        "machine": "retry",
        "base_red": "retry",
        "blocked": "",
    }


def test_the_form_keeps_what_somebody_else_corrected_meanwhile(bridge, api, client):
    bridge.submit(gate="false", setup="cd a\nmake")
    shown = {key: value.replace("\n", "\r\n") for key, value in bridge.mission.checks.items()}
    form = client.get(f"/missions/{bridge.mission.pk}/edit/").context["form"]
    sent = shown | {f"shown-{key}": form.fingerprint(key) for key in shown} | {"gate": "true"}
    patch(api, bridge, setup="npm ci")

    refused = client.post(f"/missions/{bridge.mission.pk}/edit/", sent | {"gate_timeout": "5"})
    assert refused.context["form"].errors.keys() == {"gate_timeout"}
    client.post(f"/missions/{bridge.mission.pk}/edit/", sent)

    now = api(f"GET missions/{bridge.mission.pk}")
    assert now["gate"] == "true"
    assert now["setup"] == "npm ci"


@pytest.mark.slow
def test_a_mission_held_by_a_wrong_gate_lands_once_that_is_corrected(bridge, api):
    assert bridge.run(gate="test -e nothing") == "waiting"
    assert bridge.question().kind == "base_red"

    patch(api, bridge, gate="test -e a.txt")

    assert bridge.settle() == "completed"
    assert list(bridge.landed()) == ["a.txt"]


@pytest.mark.slow
@pytest.mark.parametrize("has_passed", [False, True])
def test_a_landing_under_the_former_gate_does_not_land(bridge, api, has_passed):
    in_the_landing = f"echo > $OUT/landing; {until('go')}"
    bridge.submit(gate=f"mkdir $OUT/gated || {{ {in_the_landing}; }}", limits={"max_attempts": 1})
    bridge.started("landing")
    if has_passed:  # the pause keeps the captain from acting on its green report
        api(f"POST missions/{bridge.mission.pk}/pause")
        (bridge.lab.out / "go").touch()
        bridge.until(lambda: bridge.ends() == ["work complete", "land complete"])

    patch(api, bridge, gate="test ! -e a.txt")
    if has_passed:
        api(f"POST missions/{bridge.mission.pk}/resume")

    assert bridge.settle() == "waiting"
    assert bridge.ends()[-1] == "land gate_red"
    assert bridge.landed() == {}


@pytest.mark.slow
def test_work_that_fails_the_former_gate_is_kept_and_not_charged(bridge, api):
    worker = f"echo > $OUT/working; {until('go')}; {WRITE}; echo run >> runs.txt; {DONE}"
    bridge.submit(worker, gate="false", limits={"max_attempts": 1})
    bridge.started("working")

    patch(api, bridge, gate="true")
    (bridge.lab.out / "go").touch()

    assert bridge.settle() == "completed"
    assert bridge.charged() == 0
    assert bridge.landed()["runs.txt"] == "run\nrun"


@pytest.mark.parametrize(("seconds", "text"), [(900, "15m"), (3725, "3725s"), (1.25, "1.25s"), (0.0001, "0.0001s")])
def test_a_time_limit_is_shown_without_rounding(seconds, text):
    assert exact_duration(seconds) == text
    assert parse_duration(text) == seconds
