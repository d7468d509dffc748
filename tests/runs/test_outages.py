"""Which failures a runner waits out, and for how long."""

import errno
import socket

import pytest

from runs import outages
from runs.errors import PawlError
from runs.git import remote
from runs.git.command import DeclinedPushError, GitError, RemoteError
from runs.git.repository import Repository

FULL = OSError(errno.ENOSPC, "No space left on device", "/some/file")


def failing(*errors):
    """A step that raises each of these in turn, and then succeeds."""
    left = list(errors)

    def step():
        if left:
            raise left.pop(0)
        return "done"

    return step


@pytest.fixture
def shown():
    """What a waiter that is never told to stop has shown."""
    shown = []
    with outages.waited_out(outages.Waiter(lambda: False, lambda what, seconds: shown.append(what))):
        yield shown


@pytest.mark.parametrize("error", [FULL, OSError(errno.EDQUOT, "Disk quota exceeded", "/some/file")])
def test_a_step_is_repeated_until_there_is_room(shown, error):
    assert outages.waits_for_room(failing(error))() == "done"
    assert shown == ["space on the disk at /, which is full", ""]


def test_only_a_step_that_needs_the_remote_waits_for_it(shown):
    assert outages.despite_outages(failing(RemoteError("no\nroute"))) == "done"
    assert shown == ["the remote (no route)", ""]
    with pytest.raises(RemoteError):
        outages.waits_for_room(failing(RemoteError("no route")))()


@pytest.mark.parametrize("error", [GitError("bad object"), PermissionError(), ValueError()])
def test_an_unknown_error_is_no_outage(shown, error):
    with pytest.raises(type(error)):
        outages.despite_outages(failing(error))
    assert shown == []


def test_outside_a_runner_nothing_waits():
    with pytest.raises(OSError, match="No space"):
        outages.waits_for_room(failing(FULL))()


def test_once_it_has_given_up_on_the_disk_no_later_step_waits(monkeypatch):
    monkeypatch.setenv("PAWL_OUTAGE_LIMIT", "0.1s")
    with outages.waited_out(outages.Waiter(lambda: False, lambda what, seconds: None)):
        with pytest.raises(OSError, match="No space"):
            outages.waits_for_room(failing(FULL, FULL))()
        with pytest.raises(OSError, match="No space"):
            outages.waits_for_room(failing(FULL))()


def test_a_mistyped_limit_is_named(monkeypatch):
    monkeypatch.setenv("PAWL_OUTAGE_LIMIT", "soon")
    with pytest.raises(PawlError, match="PAWL_OUTAGE_LIMIT: "):
        outages.outage_limit()


def test_a_remote_that_never_answers_is_given_up_on(lab, monkeypatch):
    monkeypatch.setenv("PAWL_REMOTE_TIMEOUT", "0.5s")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(RemoteError, match="doesn't answer"):
        remote.refs_under(Repository(lab.repo), f"git://127.0.0.1:{silent.getsockname()[1]}/x", "refs")


def test_a_remote_that_is_away_is_told_from_one_that_says_no(lab):
    repository = Repository(lab.repo)
    bare = lab.base / "remote.git"
    first = lab.git("rev-parse", "HEAD")
    second = lab.commit({"new": ""})

    def failure(commit):
        with pytest.raises(GitError) as raised:
            remote.push(repository, str(bare), commit, "refs/heads/main")
        return raised.type

    assert failure(first) is RemoteError
    lab.git("clone", "-q", "--bare", ".", str(bare))
    assert failure(first) is GitError
    (bare / "hooks").mkdir(exist_ok=True)
    (bare / "hooks/pre-receive").write_text("#!/bin/sh\nexit 1\n")
    (bare / "hooks/pre-receive").chmod(0o755)
    assert failure(lab.commit({"new": second})) is DeclinedPushError
