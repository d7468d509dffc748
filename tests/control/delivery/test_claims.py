"""An automatic delivery that is cut short is tried again, a few times, and never twice at once."""

import pytest
from django.utils import timezone

from control.delivery import automatic
from control.models import Mission
from control.services import pull_requests
from tests.support.lab import is_alive, wait_for
from tests.support.missions import definition, first

pytestmark = pytest.mark.slow


def add_remote_and_gh(lab, script):
    lab.git("init", "-q", "--bare", "../remote.git")
    lab.git("remote", "add", "origin", "../remote.git")
    gh = lab.base / "bin/gh"
    gh.parent.mkdir()
    gh.write_text(f"#!/bin/sh\necho $2 >> $OUT/calls; {script}; echo https://forge.example/pull/1\n")
    gh.chmod(0o755)
    lab.env["PATH"] = f"{gh.parent}:{lab.env['PATH']}"


def deliver_what_is_due():
    Mission.objects.update(delivery_retry_at=timezone.now())
    for target in automatic.due():
        pull_requests.deliver_unasked(target)
    return Mission.objects.get()


def test_a_server_killed_in_a_delivery_tries_it_again(lab, serve):
    add_remote_and_gh(lab, first("echo $$ > $OUT/pid; sleep 300", "true"))
    lab.env["PAWL_LEASE"] = "5s"
    server = serve()
    server.post("missions", {"project_id": 1, "definition": definition(pull_request=True)}, code=201)
    orphan = int(lab.noted("pid"))
    assert "being delivered already" in server.post("missions/1/deliver", code=409)["detail"]

    server.kill()
    server.start()

    wait_for(lambda: server.get("missions/1")["pull_request"])
    assert lab.noted("calls").split() == ["create", "create"]
    assert not is_alive(orphan)


def test_a_remote_that_is_away_is_tried_again_up_to_a_bound(bridge, monkeypatch):
    lab = bridge.lab
    add_remote_and_gh(lab, "true")
    monkeypatch.setattr("control.delivery.gh.CALLER_ENVIRONMENT", lab.env)
    bridge.run(pull_request=True)
    away = (lab.base / "remote.git").rename(lab.base / "away")

    said = [deliver_what_is_due().delivery for _ in range(13)]

    assert ["gave up after 12 tries" in words for words in said] == [False] * 12 + [True]
    assert bridge.notices()[-1] == ("needs_you", "has no pull request")
    away.rename(lab.base / "remote.git")
    assert deliver_what_is_due().pull_request == ""
    Mission.objects.update(delivered="")
    assert deliver_what_is_due().delivery_state == "complete"
