"""Retest, Build on this and the notes, through the API and the buttons."""

import pytest

from control.fleet import heartbeat, projector
from control.models import AuditEntry, Experiment, Notice
from control.services import accounts
from runs.experiment.records.notes import MAX_NOTES_BYTES
from runs.files import lock
from tests.support.lab import wait_for
from tests.support.noisy import adding_parts, in_parts
from tests.support.searched import write_run


def discovered(bridge):
    projector.discover(bridge.project)
    return Experiment.objects.get()


@pytest.fixture
def night(lab, bridge):
    lab.experiment()
    write_run(lab)
    return discovered(bridge)


def errands(lab):
    return sorted(path.name for path in lab.folder.glob("errands/*.asked"))


def test_the_json_has_the_lineage_and_what_is_held(night, api):
    rows = {each["number"]: each for each in api(f"GET attempts?experiment={night.pk}")["items"]}
    assert (rows[1]["outcome"], rows[1]["kept_in"], rows[1]["includes"]) == ("discarded", 4, [])
    assert (rows[4]["includes"], rows[4]["parent_iter"]) == ([1, 3], None)
    assert rows[5]["parent_iter"] == 2
    assert api("GET attempts?kind=combination")["count"] == 2
    assert api(f"GET experiments/{night.pk}")["held"] == [6]


def test_a_live_run_is_left_its_errands_and_the_page_shows_them(lab, night, api, client):
    with lock.acquire(night.folder.lock):
        api(f"POST experiments/{night.pk}/retest", {"number": 6}, code=202)
        answer = api(f"POST experiments/{night.pk}/build-on", {"number": 2}, code=202)
    assert answer["errands"] == {"retest": [6], "build-on": [2]}
    assert errands(lab) == ["build-on-0002.asked", "retest-0006.asked"]
    page = client.get(night.get_absolute_url()).text
    assert "Waits for a retest" in page
    assert "Waits to be built on" in page
    assert 'id="retest-6"' not in page
    trail = AuditEntry.objects.filter(action__endswith="_asked").order_by("id").values_list("action", "detail")
    assert list(trail) == [("experiment.retest_asked", "attempt 6"), ("experiment.build_on_asked", "attempt 2")]


@pytest.mark.parametrize(
    ("action", "number", "code", "words"),
    [
        ("retest", 1, 409, "was kept"),
        ("retest", 8, 409, "was denied"),
        ("retest", 10**30, 409, "has no finished attempt"),
        ("build-on", 4, 409, "only combines others"),
        ("build-on", 9, 409, "changed nothing"),
        ("build-on", -1, 409, "has no finished attempt"),
        ("build-on", "two", 422, "valid integer"),
    ],
)
def test_an_errand_that_cannot_be_done_is_refused(lab, night, api, client, action, number, code, words):
    assert words in str(api(f"POST experiments/{night.pk}/{action}", {"number": number}, code=code)["detail"])
    assert client.post(f"{night.get_absolute_url()}{action}/", {"number": number}).status_code == 409
    assert errands(lab) == []


def test_a_retest_that_cannot_start_leaves_no_errand(lab, night, api):
    (lab.folder / "config.toml").write_text("[objective]\ncomand = 1\n")
    assert "comand" in api(f"POST experiments/{night.pk}/retest", {"number": 2}, code=422)["detail"]
    assert errands(lab) == []


@pytest.mark.slow
def test_a_retest_of_a_finished_run_is_news_only_if_it_keeps_something(lab, bridge, api):
    in_parts(lab, noise=0)
    lab.experiment(adding_parts(5, -1), n=2, objective={"min_gain": 3})
    lab.run()
    experiment = discovered(bridge)
    lab.experiment(adding_parts(), n=2)

    def has_ended():
        bridge.engine.tick()  # on PostgreSQL a start waits in the queue
        heartbeat.beat(bridge.engine.card_supervisor.worker)
        projector.sync(experiment)
        return not experiment.is_live

    def retest(number, completed):
        api(f"POST experiments/{experiment.pk}/retest", {"number": number}, code=202)
        wait_for(has_ended)
        assert (experiment.status, experiment.iterations_completed) == ("finished", completed)

    assert Notice.objects.count() == 1
    retest(1, completed=3)
    assert Notice.objects.count() == 1
    retest(2, completed=4)
    assert Notice.objects.count() == 2
    assert lab.kept_paths() == ["parts/2"]
    assert experiment.attempts.get(number=2).state == "kept"
    assert (lab.out / "turns").read_text() == "\n\n"


def test_an_edit_of_the_notes_keeps_what_an_agent_wrote_meanwhile(lab, night, api):
    route = f"experiments/{night.pk}/notes"
    assert api(f"GET {route}") == {"text": ""}
    read = api(f"PUT {route}", {"text": "one\r\ntwo\r\nthree"})["text"]
    (lab.folder / "notes.md").write_text(read + "the agent's\n")
    merged = api(f"PUT {route}", {"text": read.replace("one", "<b>1</b>"), "edited_from": read})
    assert merged == {"text": "<b>1</b>\ntwo\nthree\nthe agent's\n"}
    assert AuditEntry.objects.filter(detail="notes.md").count() == 2


def test_notes_that_are_too_long_or_missing_change_nothing(lab, night, api, client):
    (lab.folder / "notes.md").write_text("mine\n")
    refusal = api(f"PUT experiments/{night.pk}/notes", {"text": "x" * (MAX_NOTES_BYTES + 1)}, code=422)
    assert "Shorten them" in refusal["detail"]
    assert client.post(f"{night.get_absolute_url()}save-notes/").status_code == 409
    assert (lab.folder / "notes.md").read_text() == "mine\n"


def test_notes_that_cannot_be_read_cost_only_their_own_part_of_the_page(lab, night, api, client):
    (lab.folder / "notes.md").mkdir()
    assert "notes.md: Is a directory" in client.get(night.get_absolute_url()).text


def test_a_viewer_reads_the_notes_as_text_and_can_change_nothing(lab, night, api, client):
    (lab.folder / "notes.md").write_text("<script>x</script>\n")
    client.force_login(accounts.add_user("someone", "viewer"))
    page = night.get_absolute_url()
    assert "&lt;script&gt;x" in client.get(page).text
    assert client.get(f"{page}notes/").status_code == 403
    api(f"PUT experiments/{night.pk}/notes", {"text": ""}, code=403)
    for action in ("retest", "build-on"):
        api(f"POST experiments/{night.pk}/{action}", {"number": 2}, code=403)
        assert client.post(f"{page}{action}/", {"number": 2}).status_code == 403
    assert errands(lab) == []
