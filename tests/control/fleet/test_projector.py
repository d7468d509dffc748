"""Rows follow files."""

import json
import shutil
from pathlib import Path

import pytest

from control.fleet import cursor, projector
from control.models import Attempt, Event, Project

pytestmark = pytest.mark.django_db


@pytest.fixture
def experiment(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "data/autorize/finished", tmp_path / ".autorize/words")
    project = Project.objects.create(path=str(tmp_path))
    projector.discover(project)
    return project.experiments.get()


def record(number, **fields):
    times = {"started_at": "2030-01-01T00:00:00Z", "ended_at": "2030-01-01T00:00:01Z"}
    return json.dumps({"iter": number, "outcome": "noop", **times, **fields}) + "\n"


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_folder_becomes_rows(experiment):
    assert (experiment.status, experiment.best_score, experiment.iterations_completed) == ("finished", 2.091, 10)
    assert [a.outcome for a in experiment.attempts.all()[:5]] == ["merged", "discarded", "noop", "invalid", "denied"]
    assert experiment.guidance[1]["text"] == "Try collections.Counter next"


def test_projecting_again_changes_nothing_and_reads_no_old_record(experiment):
    revision = experiment.revision
    Attempt.objects.filter(number=1).update(notes="not read again")
    projector.sync(experiment)
    assert experiment.revision == revision
    append(experiment.folder.journal, record(11))
    projector.sync(experiment)
    assert (experiment.attempts.count(), experiment.attempts.first().notes) == (11, "not read again")


def test_a_half_written_record_waits_for_its_other_half(experiment):
    line = record(11)
    append(experiment.folder.journal, line[:30])
    projector.sync(experiment)
    assert (experiment.attempts.count(), experiment.problems) == (10, [])
    append(experiment.folder.journal, line[30:])
    projector.sync(experiment)
    assert experiment.attempts.count() == 11


@pytest.mark.parametrize("padding", [0, 10_000])
def test_a_rewritten_journal_is_read_anew_and_no_row_is_deleted(experiment, padding):
    ids = list(experiment.attempts.values_list("pk", flat=True))
    experiment.folder.journal.write_text(record(1, notes="anew", summary="x" * padding))
    projector.sync(experiment)
    assert experiment.attempts.first().notes == "anew"
    assert list(experiment.attempts.values_list("pk", flat=True)) == ids


def test_rows_outlast_their_folder(experiment):
    shutil.rmtree(experiment.folder.path)
    projector.sync(experiment)
    assert (experiment.attempts.count(), experiment.best_score) == (10, 2.091)
    assert "the folder is gone" in experiment.problems[0]


def test_damage_is_reported_and_hides_nothing_else(experiment):
    append(experiment.folder.journal, record(11) + "oops\n" + record(12))
    experiment.folder.events.write_text('oops\n{"seq": 2, "ts": "2030-01-01T00:00:00Z", "message": "a\\u0000b"}\n')
    experiment.folder.state.write_text("{")
    projector.sync(experiment)
    assert experiment.attempts.count() == 11
    assert Event.objects.get().message == "a\ufffdb"
    assert ["state.json" in experiment.problems[0], "line 12 is corrupt" in experiment.problems[1]] == [True, True]


def test_a_long_journal_is_read_in_batches(experiment):
    append(experiment.folder.journal, "".join(record(11 + n) for n in range(cursor.BATCH + 1)))
    assert [projector.sync(experiment), projector.sync(experiment)] == [False, True]
    assert experiment.attempts.count() == 11 + cursor.BATCH
