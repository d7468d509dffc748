"""Schedules fire once, never overlap, and say how it went."""

from datetime import UTC, datetime, timedelta

import pytest
import tomli_w
from django.utils import timezone

from control.daemon import firing
from control.daemon.arrivals import ArrivalWatcher
from control.delivery import schedules
from control.fleet import projector
from control.models import AuditEntry, ItemFailure, Mission, Notice, ScheduledWork
from control.services import experiments, missions, watches
from runs.project.arrivals import ScheduleSettings
from tests.support.lab import wait_for
from tests.support.missions import definition, until

NIGHTLY = {"cron": "0 2 * * *", "mission": "m.toml"}
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


class Killed(BaseException):
    """Nothing catches it, so no outcome is recorded."""


def die(*args, **keys):
    raise Killed


@pytest.fixture
def project(bridge):
    bridge.lab.commit({"m.toml": definition()})
    return bridge.project


def sync(project, *entries, now=None):
    schedules.sync(project, [ScheduleSettings(**entry) for entry in entries], now or timezone.now())


def due():
    """The one schedule, as it is after years without a server."""
    ScheduledWork.objects.update(next_at=LONG_AGO)
    return ScheduledWork.objects.get()


def fire(schedule=None):
    firing.fire(schedule or due())
    return ScheduledWork.objects.get()


def actions():
    return list(
        AuditEntry.objects.filter(actor__startswith="(schedule").order_by("id").values_list("action", flat=True)
    )


def at_rest(project):
    experiment = project.experiments.get()
    wait_for(lambda: projector.sync(experiment) and not experiment.is_live)
    return experiment


def test_a_new_or_edited_schedule_counts_from_now(project):
    noon = datetime(2026, 6, 1, 12, tzinfo=UTC)
    sync(project, NIGHTLY, now=noon)
    assert ScheduledWork.objects.get().next_at == noon + timedelta(hours=14)

    sync(project, NIGHTLY, now=noon + timedelta(days=3))
    assert ScheduledWork.objects.get().next_at == noon + timedelta(hours=14)

    sync(project, NIGHTLY | {"timezone": "Asia/Tokyo"}, now=noon + timedelta(days=3))
    assert ScheduledWork.objects.get().next_at == noon + timedelta(days=3, hours=5)
    assert ScheduledWork.objects.get().next_in_words == "Fri 05 Jun 02:00 JST"


def test_entries_in_another_order_change_nothing(project):
    entries = [NIGHTLY, NIGHTLY | {"cron": "0 14 * * *"}, {"cron": "@daily", "watch": "x"}]
    sync(project, *entries, now=LONG_AGO)
    before = list(ScheduledWork.objects.values())
    sync(project, *entries[::-1])
    assert list(ScheduledWork.objects.values()) == before
    assert len(before) == 2


def test_years_of_missed_runs_are_made_up_by_one_whichever_servers_saw_it_due(project):
    sync(project, NIGHTLY)
    seen_by_one, seen_by_another = due(), ScheduledWork.objects.get()

    fire(seen_by_one)
    schedule = fire(seen_by_another)

    assert Mission.objects.get().created_by == f"(schedule {schedule.pk}: mission m.toml)"
    assert schedule.next_at > schedule.fired_at
    assert actions() == ["mission.submitted", "schedule.started"]


def test_it_is_skipped_while_its_last_mission_goes_on_even_after_being_taken_out(bridge, project, client):
    sync(project, NIGHTLY)
    first = fire().mission
    sync(project)
    assert not ScheduledWork.objects.in_force().exists()
    sync(project, NIGHTLY | {"cron": "@hourly"})

    assert fire().outcome == "skipped"
    client.force_login(bridge.owner)
    assert f"Mission {first.pk}, its last, is still active." in client.get("/").text

    missions.cancel(first, by=bridge.owner)
    assert fire().outcome == "started"
    assert Mission.objects.count() == 2


def test_a_missing_file_shows_beforehand_and_its_failure_is_told_once(bridge, project, client):
    sync(project, NIGHTLY | {"mission": "<b>gone.toml"})
    client.force_login(bridge.owner)
    assert "&lt;b&gt;gone.toml: there is no such file" in client.get("/").text

    fire()
    fire()

    (shown,) = client.get("/api/v1/schedules").json()["items"]
    assert shown["outcome"] == "failed"
    assert "there is no such file" in shown["message"]
    assert Notice.objects.get().title == "repo: the scheduled mission <b>gone.toml didn't start"


def test_a_mission_whose_branch_cannot_be_made_is_a_failure(bridge, project):
    bridge.lab.git("branch", "pawl")
    sync(project, NIGHTLY)
    schedule = fire()
    assert schedule.outcome == "failed"
    assert schedule.mission is None


def test_one_that_is_taken_out_while_it_fires_starts_nothing(project, monkeypatch):
    sync(project, NIGHTLY)
    monkeypatch.setattr("control.captain.new_mission.branches_in_use", lambda checked: sync(project) or set())
    assert fire().outcome == ""
    assert not Mission.objects.exists()


def test_the_claim_of_another_server_is_respected_until_it_runs_out(project):
    sync(project, NIGHTLY)
    ScheduledWork.objects.update(claimed_until=timezone.now() + timedelta(hours=1))
    assert fire().outcome == ""
    ScheduledWork.objects.update(claimed_until=timezone.now())
    assert fire().outcome == "started"


@pytest.mark.parametrize("step", ["check", "make_branch"])
def test_a_death_before_or_after_the_missions_rows_leaves_one_mission(project, monkeypatch, step):
    sync(project, NIGHTLY)
    with monkeypatch.context() as patch:
        patch.setattr(f"control.captain.new_mission.{step}", die)
        with pytest.raises(Killed):
            fire()

    for schedule in ScheduledWork.objects.due(timezone.now()):
        fire(schedule)

    assert ScheduledWork.objects.get().mission == Mission.objects.get()


@pytest.mark.slow
@pytest.mark.usefixtures("one_machine")
def test_an_experiment_starts_is_skipped_stays_paused_and_starts_afresh(bridge, project):
    lab = bridge.lab
    lab.experiment(f"echo > $OUT/begun; {until('go')}; echo $((100 - {{iter}})) > value.txt", n=2)
    sync(project, {"cron": "@daily", "experiment": "x"})
    assert fire().outcome == "started"
    lab.noted("begun")
    assert fire().message == "x is still running."

    experiments.pause(project.experiments.get(), by=bridge.owner)
    (lab.out / "go").touch()
    assert at_rest(project).status == "paused"
    assert fire().message == "x is paused. Resume or stop it."

    experiments.resume(project.experiments.get(), by=bridge.owner)
    assert at_rest(project).status == "finished"
    assert fire().outcome == "started"
    assert at_rest(project).iterations_completed == 4


@pytest.mark.slow
@pytest.mark.parametrize("step", ["control.services.experiments.start", "control.daemon.firing._record"])
@pytest.mark.usefixtures("one_machine")
def test_a_death_before_or_after_an_experiments_start_leaves_one_run(bridge, project, monkeypatch, step):
    bridge.lab.experiment()
    sync(project, {"cron": "@daily", "experiment": "x"})
    with monkeypatch.context() as patch:
        patch.setattr(step, die)
        with pytest.raises(Killed):
            fire()
    at_rest(project)

    schedule = fire(ScheduledWork.objects.due(timezone.now()).get())

    assert schedule.outcome == "started"
    assert at_rest(project).iterations_completed == 1


@pytest.mark.slow
def test_a_watch_is_started_once_across_a_death_and_never_twice_at_a_time(bridge, project, monkeypatch):
    lab = bridge.lab
    lab.commit({"score.sh": "while test -e $OUT/hold; do sleep .02; done; cat value.txt\n"})
    lab.experiment()
    lab.run()
    lab.git("merge", "-q", "pawl/x")
    (lab.out / "hold").touch()
    sync(project, {"cron": "@daily", "watch": "x"})
    with monkeypatch.context() as patch:
        patch.setattr(firing, "_record", die)
        with pytest.raises(Killed):
            fire()

    assert fire().outcome == "started"
    assert fire().message == "The watch of x is still running."
    (lab.out / "hold").unlink()
    wait_for(lambda: not watches.is_running(project.experiments.get()))
    assert [watch["verdict"] for watch in lab.lines("watches.jsonl")] == ["holds"]


def test_a_broken_project_file_holds_a_schedule_up_and_says_so(bridge, project, monkeypatch):
    monkeypatch.setattr("control.fleet.item_guard.ItemGuard.run_each_aside", lambda guard, *a: guard.run_each(*a))
    text = tomli_w.dumps({"schedules": [NIGHTLY | {"cron": "@yearly"}]})
    watcher = ArrivalWatcher()
    bridge.lab.write({".pawl/project.toml": text})
    watcher.tick()
    due()

    bridge.lab.write({".pawl/project.toml": f"gaet = 1\n{text}"})
    watcher.tick()
    assert "unknown key 'gaet'" in ItemFailure.objects.get(project=project).message
    assert "can't be read" in Notice.objects.get().body
    assert not Mission.objects.exists()

    bridge.lab.write({".pawl/project.toml": text})
    watcher.tick()
    assert not ItemFailure.objects.exists()
    assert Mission.objects.count() == 1
