"""The loop and its item guard, by a clock that the test moves."""

from threading import Event

import pytest
from django.db import InterfaceError, OperationalError, connection

from control.daemon.loop import Loop
from control.fleet.item_guard import ItemGuard
from control.fleet.wakeup import wakeup
from control.models import ItemFailure, Project
from control.models.failures import BackgroundTask
from control.services import audit
from control.web.live import topics
from control.web.live.broadcaster import Broadcaster

pytestmark = pytest.mark.django_db(transaction=True)


class Step:
    """Notes each item that it is given, and raises for those in `errors`."""

    def __init__(self, **errors):
        self.errors = errors
        self.seen = []

    def __call__(self, item="loop"):
        self.seen.append(item)
        if item in self.errors:
            raise self.errors[item]


@pytest.fixture
def guard(clock):
    clock.freeze()
    return ItemGuard(BackgroundTask.DECIDE, clock=clock)


def test_an_item_that_raises_is_logged_and_recorded_and_the_others_go_on(guard, caplog):
    step = Step(b=KeyError("oops"))

    guard.run_each("abc", step)

    assert step.seen == ["a", "b", "c"]
    failure = ItemFailure.objects.get()
    assert failure.item == "b"
    assert failure.message == "KeyError: 'oops'"
    assert caplog.messages == ["Can't decide the mission's next step for now (b): KeyError: 'oops'"]


def test_the_wait_grows_to_a_minute(guard, clock):
    step = Step(a=KeyError())
    tried_at = []

    for second in range(200):
        step.seen.clear()
        guard.run_each("a", step)
        if step.seen:
            tried_at.append(second)
        clock.skip(1)

    assert tried_at == [0, 1, 3, 7, 15, 30, 60, 120, 180]
    assert ItemFailure.objects.get().count == 9


@pytest.mark.parametrize("items", ["a", "b"], ids=["it succeeds", "it is no longer due"])
def test_a_record_is_cleared_even_by_another_process(guard, clock, items):
    guard.run_each("a", Step(a=KeyError()))
    clock.skip(1)

    ItemGuard(BackgroundTask.DECIDE, clock=clock).run_each(items, Step())

    assert not ItemFailure.objects.exists()


def test_one_machine_leaves_the_records_of_another(guard, clock):
    guard.run_each("a", Step(a=KeyError()))

    ItemGuard(BackgroundTask.DECIDE, machine="other", clock=clock).run_each("b", Step())

    assert ItemFailure.objects.count() == 1


def test_items_that_succeed_or_are_backed_off_cost_no_query(guard, django_assert_num_queries):
    guard.run_each("ab", Step(a=KeyError()))

    with django_assert_num_queries(0):
        guard.run_each("ab", Step(a=KeyError()))


def test_a_record_keeps_no_secret_and_no_control_character(guard, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")

    guard.run_each("a", Step(a=RuntimeError("sk-0123456789 \0")))

    assert ItemFailure.objects.get().message == "RuntimeError: [redacted] \ufffd"


def test_a_query_that_an_items_data_breaks_is_that_items_failure(guard):
    def add_up(item):
        with connection.cursor() as cursor:
            cursor.execute("SELECT abs(-9223372036854775807 - 1)")

    guard.run_each("a", add_up)

    assert ItemFailure.objects.get().item == "a"


@pytest.mark.parametrize("error", [OperationalError("connection refused"), InterfaceError("connection is closed")])
def test_a_database_that_is_away_is_the_loops_trouble(guard, clock, error):
    loop = Loop(BackgroundTask.MISSIONS, lambda: guard.run_each("a", Step(a=error)), clock=clock)

    loop.run_once()

    assert ItemFailure.objects.get().task == BackgroundTask.MISSIONS
    assert not guard.has_failed("a")


def test_a_loops_failure_shows_on_the_system_page_until_a_step_succeeds(client, owner, clock):
    step = Step(loop=KeyError("oops"))
    loop = Loop(BackgroundTask.NOTIFICATIONS, step, pause=2, pause_after_failure=30, clock=clock)

    assert loop.run_once() == 30
    assert "Pawl can't send notifications" in client.get("/settings/system/").text

    step.errors.clear()
    assert loop.run_once() == 2
    assert "Pawl can't" not in client.get("/settings/system/").text


def test_a_loop_outlives_its_failures_and_ends_when_stopped():
    stopped = Event()
    steps = []

    def step():
        steps.append(len(steps))
        if len(steps) < 3:
            raise KeyError
        stopped.set()

    Loop(BackgroundTask.MISSIONS, step, pause_after_failure=0).run(stopped)

    assert steps == [0, 1, 2]


def test_a_page_that_cant_be_rendered_holds_up_no_other(monkeypatch):
    monkeypatch.setitem(topics._KINDS, "inbox", lambda pk: 1 / 0)
    Project.objects.create(path="/repo")

    messages = Broadcaster().tick([topics.Topic("inbox"), topics.Topic("overview")], now=0)

    assert list(messages) == [topics.Topic("overview")]
    assert ItemFailure.objects.get().item == "inbox.0"


def test_a_request_that_acts_wakes_the_engine_and_a_look_or_an_audit_entry_does_not(client, owner):
    wakeup.clear()

    client.get("/")
    audit.record(owner, "something.done", "something")
    assert not wakeup.is_set()

    client.post("/api/v1/system/sweep")
    assert wakeup.is_set()
