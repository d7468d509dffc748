import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import AnonymousUser
from django.db import connection
from django.http import HttpResponse, HttpResponseRedirect

from control.models.submissions import Submission
from control.web import once


@pytest.fixture
def made():
    return []


@pytest.fixture
def send(rf, made):
    @once.creates_once()
    def create(request):
        if request.POST["name"] == "refused":
            made.append(None)
            return HttpResponse(status=422)
        made.append(request.POST["name"])
        return HttpResponseRedirect(f"/things/{len(made)}/")

    def send(view=create, headers=None, **values):
        request = rf.post("/things/new/", {"name": "a", "once": "key"} | values, headers=headers)
        request.user = AnonymousUser()
        return view(request)

    return send


def test_a_repeat_is_led_to_what_the_first_made(db, send, made):
    assert send()["Location"] == "/things/1/"
    assert send()["Location"] == "/things/1/"
    assert send(headers={"HX-Request": "true"})["HX-Redirect"] == "/things/1/"
    assert made == ["a"]


@pytest.mark.parametrize("second", [{"name": "b"}, {"once": "another"}, {"once": ""}])
def test_other_values_another_key_or_no_key_make_another(db, send, second):
    send()
    assert send(**second)["Location"] == "/things/2/"


def test_a_refused_form_can_be_sent_again(db, send, made):
    send(name="refused")
    assert send(name="refused").status_code == 422
    assert len(made) == 2


def test_nothing_that_was_posted_is_stored(db, send):
    send(name="hunter2")
    assert "hunter2" not in str(Submission.objects.values().get())


def test_a_repeat_of_a_request_that_never_ended_says_so(db, send, made, monkeypatch):
    monkeypatch.setattr(once, "WAIT_SECONDS", 0)
    send()
    Submission.objects.update(is_done=False)
    reply = send()
    assert reply.status_code == 409
    assert b"sent before" in reply.content
    assert made == ["a"]


def test_a_repeat_waits_for_the_first_which_runs_in_no_transaction(transactional_db, send, made, monkeypatch):
    is_waiting = threading.Event()
    is_creating = threading.Event()
    is_answered = threading.Event()

    def sleep(seconds):
        is_waiting.set()
        assert is_answered.wait(30)

    @once.creates_once()
    def slow(request):
        made.append(connection.in_atomic_block)
        is_creating.set()
        assert is_waiting.wait(30)
        return HttpResponseRedirect("/things/1/")

    def repeat():
        assert is_creating.wait(30)
        try:
            return send(slow)
        finally:
            connection.close()

    monkeypatch.setattr(once.time, "sleep", sleep)
    with ThreadPoolExecutor() as pool:
        second = pool.submit(repeat)
        send(slow)
        is_answered.set()
    assert second.result()["Location"] == "/things/1/"
    assert made == [False]
