"""Backups, the doctor and the settings that an operator gives."""

import io
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from control import database
from control.backups import layout, loading, saving
from runs.errors import PawlError
from runs.files import lock
from tests.support.lab import wait_for
from tests.support.webhook import Webhook


@pytest.mark.slow
def test_a_server_tells_of_an_end_by_itself_and_its_backup_restores_elsewhere_but_never_over_it(lab, serve):
    lab.experiment()
    server, file = serve(), lab.base / "pawl backup.tar.gz"
    with Webhook() as hook:
        server.post("notifications/destinations", {"name": "chat", "url": hook.url}, code=201)
        server.post("experiments/1/start")
        (message,) = wait_for(lambda: hook.received)
    assert message["title"] == "repo/x has finished"
    assert message["message"].startswith("1 attempt, best score 99")
    assert message["message"].endswith(f"{server.url}/experiments/1/")

    (lab.home / "missions/1").mkdir(parents=True)
    (lab.home / "missions/1/result.json").write_text("{}")
    server.post("invites", {"role": "viewer", "note": "only in the write-ahead log"}, code=201)
    lab.pawl("backup", str(file))
    assert file.stat().st_mode & 0o777 == 0o600
    assert "in use" in lab.pawl("restore", str(file), "--replace", code=1).stderr

    lab.env["PAWL_HOME"] = str(new := lab.base / "new home")
    lab.pawl("restore", str(file))
    for name in ("secret_key", "missions/1/result.json"):
        assert (new / name).read_text() == (lab.home / name).read_text()
    with closing(sqlite3.connect(new / "pawl.sqlite3")) as copy:
        assert copy.execute("SELECT note FROM control_invite").fetchall() == [("only in the write-ahead log",)]
    assert f"ok       repository  {lab.repo}" in lab.pawl("doctor").stdout

    (new / "pawl.sqlite3").write_text("not a database" * 100)
    assert "pawl restore" in lab.pawl("doctor", code=1).stdout


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A small one, which has been saved to good.tar.gz and has changed since."""
    home = tmp_path / "home"
    monkeypatch.setenv("PAWL_HOME", str(home))
    (home / "checkouts/a").mkdir(parents=True)
    (home / "note").write_text("saved")
    with closing(sqlite3.connect(database.sqlite_path())) as connection:
        connection.execute("CREATE TABLE t (a)")
    saving.save(tmp_path / "good.tar.gz", print)
    (home / "note").write_text("later")
    return home


def test_what_is_there_is_only_ever_moved_aside_and_only_when_asked(home):
    good = home.parent / "good.tar.gz"
    with pytest.raises(PawlError, match="--replace"):
        loading.load(good, replace=False)
    with lock.acquire(home / "checkouts/a/agent-0.lock"), pytest.raises(PawlError, match="in use"):
        loading.load(good, replace=True)
    aside = loading.load(good, replace=True)
    assert ((home / "note").read_text(), (aside / "note").read_text()) == ("saved", "later")
    (other := home.parent / "thesis.txt").write_text("mine")
    for target in (other, home.parent, home / "inside.tar.gz", home.parent / "no/such"):
        with pytest.raises(PawlError):
            saving.save(target, print)
    assert other.read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../../escaped", tarfile.REGTYPE),
        ("{base}/escaped", tarfile.REGTYPE),
        ("link", tarfile.SYMTYPE),
        ("link", tarfile.LNKTYPE),
        ("pipe", tarfile.FIFOTYPE),
    ],
)
def test_an_unsafe_archive_changes_nothing(home, name, kind):
    bad = home.parent / "bad.tar.gz"
    with tarfile.open(home.parent / "good.tar.gz") as good, tarfile.open(bad, "w:gz") as archive:
        for member in good:
            archive.addfile(member, good.extractfile(member))
        member = tarfile.TarInfo(name.format(base=home.parent))
        member.type, member.linkname = kind, str(home.parent)
        archive.addfile(member, io.BytesIO())
    with pytest.raises(PawlError, match="Nothing was restored"):
        loading.load(bad, replace=True)
    assert (home / "note").read_text() == "later"
    assert not (home.parent / "escaped").exists()


def test_a_damaged_archive_changes_nothing(home):
    whole, bad = (home.parent / "good.tar.gz").read_bytes(), home.parent / "bad.tar.gz"
    for content in (b"", b"text", whole[:30], whole[: len(whole) * 3 // 4], whole[:-4], whole[:-8] + bytes(8)):
        bad.write_bytes(content)
        with pytest.raises(PawlError, match=r"bad\.tar\.gz: "):
            loading.load(bad, replace=True)
    assert (home / "note").read_text() == "later"
    assert not list(home.glob(f"{layout.STAGING}*"))


@pytest.mark.parametrize(
    "url",
    [
        "hunter2-pw",
        "mysql://u:hunter2-pw@localhost/d",
        "postgres://u:hunter2-pw@localhost",
        "postgres://u:hunter2-pw/x@localhost/d",
        "postgres://u:123/hunter2-pw@localhost/d",
        "postgres://u:hunter2-pw@[localhost/d",
    ],
)
def test_a_bad_database_url_is_explained_without_its_password(url, monkeypatch):
    monkeypatch.setenv("PAWL_DATABASE_URL", url)
    with pytest.raises(PawlError, match="PAWL_DATABASE_URL") as caught:
        database.configuration()
    assert "hunter2" not in str(caught.value)


def test_a_database_that_is_down_is_explained_without_its_password(lab):
    lab.env["PAWL_DATABASE_URL"] = f"postgres://u:hunter2-pw@/d?host={lab.out}"
    said = lab.pawl("user", "add", "vera", code=1).stderr
    assert "PAWL_DATABASE_URL" in said
    assert "hunter2" not in said


def test_djangos_deployment_checks_pass_behind_tls(lab):
    manage = Path(__file__).parents[3] / "manage.py"
    env = lab.env | {"PAWL_ORIGINS": "https://pawl.example.com"}
    done = subprocess.run([sys.executable, manage, "check", "--deploy", "--fail-level=WARNING"], env=env, check=False)
    assert done.returncode == 0


@pytest.mark.slow
def test_a_database_of_the_first_schema_opens_whole(lab):
    manage = [sys.executable, str(Path(__file__).parents[3] / "manage.py"), "migrate", "control", "0001"]
    subprocess.run(manage, env=lab.env, check=True, capture_output=True)
    row = (1, "2026-01-01 00:00:00", "owner", "user.added", "owner", "admin")
    with closing(sqlite3.connect(lab.home / "pawl.sqlite3", isolation_level=None)) as rows:
        rows.execute("INSERT INTO control_auditentry VALUES (?, ?, ?, ?, ?, ?)", row)
        lab.experiment()
        lab.run()
        lab.pawl("rebuild")
        assert rows.execute("SELECT id, at, actor, action, target, detail FROM control_auditentry").fetchone() == row
        assert rows.execute("SELECT stop_reason FROM control_experiment").fetchall() == [("max_iterations",)]
