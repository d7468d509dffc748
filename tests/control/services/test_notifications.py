import json
from contextlib import suppress
from datetime import timedelta
from threading import Timer

import pytest
from django.db import transaction
from django.utils import timezone

from control.fleet import heartbeat, projector
from control.models import AuditEntry, Delivery, Destination, Notice, Worker
from control.notifications import sender
from control.notifications.outbox import announce
from control.services import notifications
from control.services.rebuild import rebuild
from tests.support.lab import replay, wait_for
from tests.support.webhook import Webhook


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


@pytest.fixture
def chat(hook, owner):
    return notifications.add_destination("chat", hook.url, Notice.Kind.values, by=owner)


def deliver(**later):
    sender.deliver(timezone.now() + timedelta(**later))


def test_a_happening_is_told_once_in_order_with_a_link_and_only_if_it_commits(hook, chat, owner, monkeypatch):
    monkeypatch.setenv("PAWL_ORIGINS", "https://pawl.example.com")
    notifications.add_destination("failures only", hook.url, ["failed"], by=owner)
    for key in "aab":
        announce(key, "ended", key, "body", "/missions/1/")
    with suppress(ZeroDivisionError), transaction.atomic():
        announce("c", "ended", "c", "", "/")
        raise ZeroDivisionError
    assert hook.received == []
    deliver()
    deliver(days=1)
    assert hook.titles == ["a", "b"]
    assert hook.received[0]["message"] == "body\n\nhttps://pawl.example.com/missions/1/"


def test_an_agents_words_stay_text_and_keep_no_secret(hook, chat, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    announce("a", "failed", "one\r\nBcc: two\0", "<!channel> @everyone sk-0123456789 \udcff" + "x" * 10**6, "/")
    deliver()
    (message,) = hook.received
    assert message["title"] == "one Bcc: two\ufffd"
    assert not any(word in message["message"] for word in ("<!channel>", "@everyone", "sk-0123"))
    assert len(message["message"]) < 1300


def test_a_refused_message_is_tried_again_later_then_given_up_until_someone_asks(hook, chat, client):
    hook.status = 500
    announce("a", "ended", "a", "", "/")
    deliver()
    deliver()
    assert len(hook.received) == 1
    for days in range(1, 12):
        deliver(days=days)
    (delivery,) = client.get("/api/v1/notifications/deliveries").json()["items"]
    assert (delivery["state"], delivery["tries"], len(hook.received)) == ("failed", 9, 9)
    assert "500" in delivery["error"]
    hook.status = 200
    route = f"/api/v1/notifications/deliveries/{delivery['id']}/retry"
    assert [client.post(route).status_code for _ in range(2)] == [200, 409]
    deliver()
    assert Delivery.objects.get().state == "sent"


@pytest.mark.slow
def test_a_message_that_is_answered_after_six_seconds_is_sent_once(hook, chat):
    hook.may_answer.clear()
    Timer(6, hook.may_answer.set).start()
    announce("a", "ended", "a", "", "/")
    deliver()
    deliver(days=1)
    assert hook.titles == ["a"]
    assert Delivery.objects.get().state == "sent"


def send_until(outbox, condition):
    wait_for(lambda: outbox.send_due(timezone.now(), patience=0) or condition())


def test_a_slow_destination_holds_up_no_other(hook, chat, owner):
    outbox = sender.OutboxSender()
    hook.may_answer.clear()
    with Webhook() as quick:
        notifications.add_destination("quick", quick.url, ["ended"], by=owner)
        for key in "abc":
            announce(key, "ended", key, "", "/")
            send_until(outbox, lambda key=key: key in quick.titles and hook.titles)
        assert hook.titles == ["a"]
        hook.may_answer.set()
        send_until(outbox, lambda: not Delivery.objects.filter(state="pending"))
    assert hook.titles == quick.titles == ["a", "b", "c"]


@pytest.mark.parametrize("mend", [notifications.change, notifications.send_test])
def test_a_mended_destination_is_tried_at_once_in_order(hook, chat, owner, mend):
    hook.status = 500
    for key in "abc":
        announce(key, "ended", key, "", "/")
    for hours in range(3):
        for _ in "abc":
            deliver(hours=hours)
    hook.status = 200
    mend(chat, by=owner)
    hook.received.clear()
    deliver()
    assert hook.titles == ["a", "b", "c"]


@pytest.mark.parametrize(("status", "resent"), [(200, ["b"]), (500, ["a", "b"])])
def test_a_message_under_way_as_its_url_is_changed_arrives_once_in_its_turn(hook, chat, owner, status, resent):
    outbox = sender.OutboxSender()
    hook.status = status
    hook.may_answer.clear()
    for key in "ab":
        announce(key, "ended", key, "", "/")
    send_until(outbox, lambda: hook.titles)
    with Webhook() as new:
        notifications.change(chat, by=owner, url=new.url)
        hook.may_answer.set()
        send_until(outbox, lambda: not Delivery.objects.filter(state="pending"))
    assert new.titles == resent


def test_a_message_in_one_process_s_hands_is_left_alone_until_its_lease_ends(hook, chat):
    announce("a", "ended", "a", "", "/")
    assert sender._claim(chat, timezone.now())
    deliver(minutes=4)
    assert hook.titles == []
    deliver(minutes=6)
    assert hook.titles == ["a"]


def test_a_destination_is_set_up_and_tested_from_the_page_and_its_url_never_comes_back(hook, client, owner):
    form = {"name": "chat", "url": hook.url, "kinds": ["failed"]}
    seen = ""
    for url in ("nothing://s3cret", "s3cret", "json://[s3cret", "json://", "json://s3cret\nx"):
        reply = client.post("/settings/notifications/", form | {"url": url})
        assert list(reply.context["form"].errors) == ["url"]
        seen += reply.text
    assert [client.post("/settings/notifications/", form).status_code for _ in range(2)] == [302, 422]
    pk = Destination.objects.get().pk
    client.post(f"/settings/notifications/{pk}/", form | {"url": "", "kinds": ["budget"]})
    assert Destination.objects.values_list("url", "kinds").get() == (hook.url, ["budget"])
    assert "chat took the test" in client.post(f"/settings/notifications/{pk}/test/", follow=True).text
    hook.status = 404
    refused = client.post(f"/api/v1/notifications/destinations/{pk}/test")
    assert (refused.json()["sent"], "404" in refused.json()["error"]) == (False, True)
    for path in (
        f"/settings/notifications/{pk}/",
        "/api/v1/notifications/destinations",
        f"/admin/control/destination/{pk}/change/",
    ):
        text = client.get(path).text
        assert "json://" in text
        seen += text
    assert "s3cret" not in seen + refused.text + str(AuditEntry.objects.values())


def test_old_runs_are_no_news_and_each_later_end_is_told_once(lab, register):
    def told():
        for _ in range(2):  # the second is another process, or this one after a restart
            projector.sync(experiment)
        return list(Notice.objects.order_by("id").values_list("kind", "title"))

    lab.experiment()
    lab.run()
    experiment = register()
    assert told() == []

    lab.experiment(replay("claude/success"), n=5, agent={"format": "claude"}, budget={"tokens": 1})
    lab.run("--fresh")
    assert told() == [("budget", "repo/x has run out of budget")]
    rebuild()
    assert len(told()) == 1

    lab.experiment("kill -9 $(cat $RUN_LOCK)", agent={"env": {"RUN_LOCK": str(lab.folder / "run.lock")}})
    lab.run("--fresh", code=-9)
    assert told()[1:] == [("failed", "repo/x has crashed")]


@pytest.mark.parametrize(("hours_ago", "titles"), [(1, ["repo/x has finished"]), (25, [])])
def test_an_end_that_no_server_saw_is_news_for_a_day(lab, register, hours_ago, titles):
    lab.experiment()
    experiment = register()
    lab.run()
    then = (timezone.now() - timedelta(hours=hours_ago)).isoformat()
    events = [json.dumps(event | {"ts": then}) + "\n" for event in lab.lines("events.jsonl")]
    experiment.folder.events.write_text("".join(events))

    projector.sync(experiment)

    assert [notice.title for notice in Notice.objects.all()] == titles


def test_an_ending_and_its_notice_commit_together(lab, register):
    lab.experiment()
    experiment = register()
    lab.run()

    with suppress(ZeroDivisionError), transaction.atomic():
        projector.sync(experiment)
        assert Notice.objects.count() == 1
        raise ZeroDivisionError
    assert Notice.objects.count() == 0

    projector.sync(experiment)
    assert Notice.objects.count() == 1


def test_a_disk_that_hovers_around_its_floor_is_told_of_once_a_day(db):
    worker = heartbeat.join("here", is_built_in=True)

    for floor in (1e9, 1e9, 0, 1e9):
        Worker.objects.update(floor_gb=floor)
        heartbeat.beat(worker.name)

    assert [notice.title for notice in Notice.objects.all()] == ["The worker here is short of disk"]


def test_a_service_whose_plugin_raises_is_backed_off_and_the_others_are_told(hook, chat, owner, monkeypatch):
    broken = notifications.add_destination("broken", "json://127.0.0.1/s3cret-path", ["ended"], by=owner)
    find_service = sender._service

    def service(url):
        if url == broken.url:
            raise RuntimeError(f"can't handle {url}")
        return find_service(url)

    monkeypatch.setattr(sender, "_service", service)
    announce("a", "ended", "a", "", "/")

    deliver()
    deliver()

    assert hook.titles == ["a"]
    delivery = broken.deliveries.get()
    assert delivery.tries == 1
    assert "RuntimeError: can't handle" in delivery.error
    assert "s3cret" not in delivery.error
