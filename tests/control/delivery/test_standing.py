"""The pages and the API say how far behind a branch is, where it would conflict, and what isn't pushed."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from control.daemon.target_follower import TargetFollower
from control.delivery import asked_looks, standing
from control.models import Experiment, Mission
from control.services import projects
from runs.errors import ConfigError
from runs.git.command import Git
from tests.support.colleague import Colleague
from tests.support.lab import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def colleague(bridge):
    return Colleague(bridge.lab)


@pytest.fixture
def ask(bridge, client, monkeypatch):
    """Gets an address as the owner, who waits for every look however busy the machine is."""
    monkeypatch.setattr(asked_looks, "PATIENCE", 60)
    client.force_login(bridge.owner)
    return client.get


@pytest.fixture
def git_calls(monkeypatch):
    calls = []
    run = Git._run
    monkeypatch.setattr(
        Git, "_run", lambda git, args, *rest, **keys: calls.append(args) or run(git, args, *rest, **keys)
    )
    return calls


def commit_on(lab, branch, files):
    lab.git("switch", "-q", branch)
    lab.commit(files)
    lab.git("switch", "-q", "main")


def figures(ask, run):
    answer = ask(f"/api/v1{run.get_absolute_url().rstrip('/')}").json()
    return answer["behind"], answer["conflicts"], answer["unpushed"]


def words(ask, run):
    return " ".join(strip_tags(ask(run.get_absolute_url()).text).split())


def a_run(bridge, kind):
    if kind == "mission":
        bridge.submit()
        return bridge.mission
    bridge.lab.experiment()
    bridge.lab.git("branch", "pawl/x")
    return projects.register(str(bridge.lab.repo), by=bridge.owner).experiments.get()


@pytest.mark.parametrize("kind", ["mission", "experiment"])
def test_a_colleagues_push_shows_at_once_with_where_it_conflicts(bridge, colleague, ask, kind):
    lab = bridge.lab
    run = a_run(bridge, kind)
    commit_on(lab, run.branch, {"value.txt": "ours\n", "<b>é.txt": "ours"})
    assert figures(ask, run) == (0, [], 1)
    refs = lab.git("for-each-ref")

    colleague.push({"new.txt": ""})
    assert figures(ask, run) == (1, [], 1)
    colleague.push({"value.txt": "theirs\n", "<b>é.txt": "theirs"})

    assert "2 commits behind main, and it would conflict in &lt;b&gt;é.txt, value.txt." in words(ask, run)
    listed = ask(f"/api/v1/{kind}s").json()["items"][0]
    assert (listed["target"], listed["behind"], listed["conflicts"]) == ("main", 2, ["<b>é.txt", "value.txt"])
    assert lab.git("for-each-ref") == refs


def test_a_commit_after_a_push_is_said_not_to_be_pushed(bridge, colleague, ask):
    lab = bridge.lab
    mission = a_run(bridge, "mission")
    commit_on(lab, mission.branch, {"one.txt": ""})
    lab.git("push", "-q", "origin", mission.branch)
    Mission.objects.update(
        pull_request="https://forge.example/pull/1",
        delivery_state="complete",
        delivery=f"{mission.branch} is pushed to origin.",
    )
    assert "is pushed" in words(ask, mission)

    commit_on(lab, mission.branch, {"two.txt": ""})

    assert "1 commit is not pushed" in words(ask, mission)
    assert "is pushed" not in words(ask, mission)
    colleague.push({"review.txt": ""}, mission.branch)
    assert figures(ask, mission) == (0, [], 1)


def test_work_that_was_squashed_is_not_unpushed_once_its_branch_is_deleted(bridge, colleague, ask):
    mission = a_run(bridge, "mission")
    commit_on(bridge.lab, mission.branch, {"one.txt": "same"})
    colleague.push({"one.txt": "same"})
    assert figures(ask, mission) == (1, [], 1)
    Mission.objects.update(merged_commit=bridge.lab.git("rev-parse", mission.branch))
    assert figures(ask, mission) == (1, [], 0)


def test_a_commit_that_was_removed_from_the_target_is_said_to_come_along(bridge, ask, colleague):
    lab = bridge.lab
    lab.commit({"leak.txt": ""})
    lab.git("push", "-q", "origin", "main")
    mission = a_run(bridge, "mission")
    assert "It began on" not in words(ask, mission)

    lab.git("push", "-qf", "origin", "main~1:main")

    assert "It began on 1 commit that main lacks" in words(ask, mission)


def test_with_no_remote_the_local_target_counts(bridge, ask):
    mission = a_run(bridge, "mission")
    commit_on(bridge.lab, mission.branch, {"value.txt": "ours\n"})
    bridge.lab.commit({"value.txt": "theirs\n"})
    assert figures(ask, mission) == (1, ["value.txt"], 0)


def test_with_the_remote_away_the_branch_is_compared_with_what_was_last_seen(bridge, colleague, ask):
    mission = a_run(bridge, "mission")
    colleague.push({"value.txt": "theirs\n"})
    standing.look(mission)
    away = colleague.remote.rename(bridge.lab.base / "away")
    commit_on(bridge.lab, mission.branch, {"value.txt": "ours\n"})

    assert figures(ask, mission) == (1, ["value.txt"], 1)
    assert "this may be out of date" in words(ask, mission)
    away.rename(colleague.remote)
    assert "this may be out of date" not in words(ask, mission)


def test_askers_leave_a_slow_remote_behind_and_share_its_answer(bridge, colleague, monkeypatch, git_calls):
    lab = bridge.lab
    a_run(bridge, "mission")
    mission = Mission.objects.select_related("project").get()  # so that no asker's thread needs the database
    colleague.push({"new.txt": ""})
    hold = f"until test -e {lab.out}/go; do sleep .02; done; git-upload-pack"
    lab.git("config", "remote.origin.uploadpack", hold)
    monkeypatch.setattr(asked_looks, "PATIENCE", 0.05)
    git_calls.clear()
    stored = []
    monkeypatch.setattr(standing, "store", lambda run, columns: stored.append(columns["behind"]))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(asked_looks.look_briefly, [mission] * 8))

    assert stored == []
    (lab.out / "go").touch()
    wait_for(lambda: stored == [1, 1])
    assert sum(call[:2] == ("ls-remote", "--heads") for call in git_calls) == 2


def test_polling_doesnt_keep_a_remote_on_a_network_busy(bridge, colleague, ask, git_calls, monkeypatch):
    monkeypatch.setattr(asked_looks, "_SPARES_A_FAR_REMOTE", 3600)
    monkeypatch.setattr(asked_looks, "_latest", {})
    lab = bridge.lab
    mission = a_run(bridge, "mission")
    lab.git("config", "protocol.ext.allow", "always")
    lab.git("remote", "set-url", "origin", f"ext::git %s {colleague.remote}")
    standing.look(mission)
    git_calls.clear()

    assert [figures(ask, mission) for _ in range(3)] == [(0, [], 0)] * 3
    commit_on(lab, mission.branch, {"one.txt": ""})
    assert figures(ask, mission) == (0, [], 1)

    assert sum(call[:2] == ("ls-remote", "--heads") for call in git_calls) == 2


def test_the_loop_asks_a_remote_once_and_compares_nothing_that_has_not_moved(bridge, colleague, git_calls):
    for _ in range(3):
        bridge.submit()
    Mission.objects.filter(pk=bridge.mission.pk).update(status="completed")
    colleague.push({"new.txt": ""})
    follower = TargetFollower()
    now = timezone.now()
    follower.look(follower.due(now)[bridge.project])
    rows = list(Mission.objects.values_list("behind", "revision"))
    assert [behind for behind, _ in rows] == [0, 1, 1]
    git_calls.clear()

    assert not follower.due(now)
    follower.look(follower.due(now + timedelta(minutes=1))[bridge.project])

    assert list(Mission.objects.values_list("behind", "revision")) == rows
    asked = [call[:2] for call in git_calls if call[0] != "config" and "--get-url" not in call]
    assert asked == [("ls-remote", "--heads")]


def test_the_loop_looks_at_once_at_a_branch_that_has_moved_and_at_a_run_that_has_just_ended(bridge):
    mission = a_run(bridge, "mission")
    follower = TargetFollower()
    now = timezone.now()
    follower.look(follower.due(now)[bridge.project])

    commit_on(bridge.lab, mission.branch, {"new.txt": ""})
    assert follower.due(now)
    follower.look(follower.due(now)[bridge.project])
    Mission.objects.update(status="completed")
    assert follower.due(now)
    assert not follower.due(now + timedelta(days=1))


@pytest.mark.parametrize(
    ("keys", "target"),
    [
        ({}, "feature"),
        ({"base": "main"}, "main"),
        ({"base": "main~0"}, "feature"),
        ({"base": "feature", "target": "main"}, "main"),
    ],
)
def test_a_mission_records_its_target(bridge, keys, target):
    bridge.lab.git("switch", "-qc", "feature")
    bridge.submit(**keys)
    assert bridge.mission.target == target


def test_a_base_on_a_remote_is_fetched_first(bridge, colleague):
    stale = bridge.lab.git("rev-parse", "origin/main")
    theirs = colleague.push({"new.txt": ""})
    colleague.git("push", "-q", "origin", "HEAD:refs/heads/never-fetched")

    for base in ("origin/main", "origin/never-fetched"):
        bridge.submit(base=base)
        assert (bridge.mission.base_commit, bridge.mission.target) == (theirs, base)

    assert bridge.lab.git("rev-parse", "origin/main") == stale
    with pytest.raises(ConfigError, match="base: the remote origin has no branch 'nope'"):
        bridge.submit(base="origin/nope")


def test_a_run_with_no_recorded_target_has_that_of_its_definition_or_else_the_remotes_default(bridge):
    lab = bridge.lab
    lab.git("branch", "release")
    lab.git("switch", "-qc", "trunk")
    Colleague(lab)
    lab.git("switch", "-q", "main")
    for keys in ({}, {"base": "release"}, {"target": "release"}):
        bridge.submit(**keys)
    a_run(bridge, "experiment")
    Mission.objects.update(target="")
    Experiment.objects.update(target="")

    runs = [*Mission.objects.order_by("pk"), Experiment.objects.get()]

    assert list(map(standing.target_of, runs)) == ["trunk", "release", "release", "trunk"]
