"""The project file at work, through the real command and the API."""

import json
import tomllib

import pytest
import tomli_w
from django.db import connection

from control.delivery import pull_requests
from control.fleet import steering
from control.models import Mission, User
from control.services import experiments, projects
from runs.errors import ConfigError, PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.results.status import Status, read_status
from runs.git.repository import Repository
from runs.project import target
from runs.project.file import read_project
from tests.support.lab import LOWER, Lab, need, wait_for
from tests.support.missions import DONE, WRITE, card

pytestmark = pytest.mark.slow
FILE = ".pawl/project.toml"
LOWERING = {"worker": {"command": LOWER, "stdin": "prompt"}}
WRITING = {"worker": {"command": f"{WRITE}; {DONE}", "stdin": "prompt"}}


def project(**keys):
    return {FILE: tomli_w.dumps({"canary": False, **keys})}


def submit(bridge, client, code=201, **keys):
    client.force_login(bridge.owner)
    body = {"project_id": bridge.project.pk, "definition": tomli_w.dumps({"title": "T", "cards": [card("a")], **keys})}
    reply = client.post("/api/v1/missions", body, "application/json")
    assert reply.status_code == code, reply.text
    bridge.mission = Mission.objects.first()
    return reply.text


def push_ahead(lab, remote="origin"):
    """Give the lab a remote whose branch `trunk` has a commit that the lab has never fetched."""
    lab.git("clone", "-q", "--bare", ".", "../remote.git")
    lab.git("remote", "add", remote, "../remote.git")
    lab.git("branch", "trunk")
    colleague = Lab(lab.base, repo="colleague")
    colleague.git("fetch", "-q", "../remote.git", "main")
    colleague.git("reset", "-q", "--hard", "FETCH_HEAD")
    commit = colleague.commit({"theirs.txt": "new\n"})
    colleague.git("push", "-q", "../remote.git", "HEAD:refs/heads/trunk")
    return commit


def record_gh(lab, monkeypatch):
    gh = lab.out / "gh"
    gh.write_text('#!/bin/sh\necho "$@" > $OUT/asked; echo https://forge.example/pull/1\n')
    gh.chmod(0o755)
    monkeypatch.setattr("control.delivery.gh.CALLER_ENVIRONMENT", lab.env | {"PATH": f"{lab.out}:/usr/bin:/bin"})


def test_after_init_the_detected_gate_refuses_a_breaking_change_and_a_good_one_is_kept(lab):
    need("make")
    lab.commit({"Makefile": "test:\n\ttest ! -e broken\n"})
    assert "Found make" in lab.pawl("init", "x").stdout
    config = lab.folder / "config.toml"
    agent = "test {iter} = 1 && touch broken; echo {iter} > value.txt # {prompt_file}"
    text = config.read_text().replace("max_iterations = 20", "max_iterations = 2")
    config.write_text(text.partition("\n[agent]")[0] + f"\n[agent]\ncommand = {json.dumps(agent)}\n")
    lab.run()
    assert lab.outcomes() == ["invalid", "merged"]
    assert lab.kept() == "2"


def test_init_alone_writes_the_project_file_once(lab):
    lab.commit({"go.mod": "module m\n"})
    assert "go test ./..." in lab.pawl("init").stdout
    lab.write({FILE: 'gate = "mine"\n'})
    assert "left as it is" in lab.pawl("init").stdout
    lab.pawl("init", "x")
    assert (lab.repo / FILE).read_text() == 'gate = "mine"\n'
    assert "?? .pawl/project.toml" in lab.git("status", "--porcelain", "-uall")


def test_init_with_a_name_writes_no_project_file_where_nothing_is_detected_or_the_name_is_refused(lab):
    lab.pawl("init", "x")
    assert tomllib.loads((lab.folder / "config.toml").read_text())["gate"] == {"command": ""}
    lab.commit({"go.mod": "module m\n"})
    lab.pawl("init", "x", code=1)
    assert not (lab.repo / FILE).exists()


def test_a_run_keeps_what_it_began_with_until_it_is_started_fresh(lab):
    lab.write(project(gate="echo first >> $OUT/gates", roles=LOWERING))
    lab.experiment(None)
    lab.run()
    lab.write({FILE: "gate = broken"})
    lab.pawl("verify", "x")
    assert "echo first" in lab.pawl("report", "x").stdout

    lab.write(project(gate="echo second >> $OUT/gates", roles=LOWERING))
    lab.experiment(None, n=2)
    said = lab.pawl("run", "x")
    assert "has changed (gate)" in said.stdout + said.stderr
    assert lab.outcomes() == ["merged", "merged"]
    assert "second" not in (lab.out / "gates").read_text()

    lab.experiment(None, n=1)
    lab.run("--fresh")
    assert "second" in (lab.out / "gates").read_text()


def test_a_run_that_never_got_past_its_baseline_takes_up_the_corrected_file(lab):
    lab.write(project(setup="false", roles=LOWERING))
    lab.experiment(None)
    lab.run(code=1)
    lab.write(project(setup="true", roles=LOWERING))
    lab.run()
    assert lab.outcomes() == ["merged"]


def test_a_project_file_that_comes_later_leaves_an_earlier_run_alone(lab):
    lab.experiment()
    lab.run()
    lab.write(project(gate="false"))
    lab.experiment(n=2)
    lab.run()
    assert lab.outcomes() == ["merged", "merged"]


def test_a_sparse_clone_reads_the_file_from_head_and_a_deleted_file_is_gone(lab):
    lab.commit(project(gate="g") | {"src/a": ""})
    lab.git("sparse-checkout", "set", "src")
    assert not (lab.repo / FILE).exists()
    assert read_project(lab.repo)["gate"] == "g"
    assert "left as it is" in lab.pawl("init").stdout
    lab.git("sparse-checkout", "add", ".pawl")
    (lab.repo / FILE).unlink()
    assert read_project(lab.repo) == {}


def test_a_partial_clone_calls_its_remote_only_where_it_may(lab):
    lab.commit(project(gate="g"))
    lab.git("config", "uploadpack.allowFilter", "true")
    lab.git("clone", "-q", "--filter=blob:none", "--sparse", f"file://{lab.repo}", "../partial")
    with pytest.raises(PawlError, match=r"git sparse-checkout add \.pawl"):
        read_project(lab.base / "partial", may_fetch=False)
    assert read_project(lab.base / "partial")["gate"] == "g"


def test_a_mission_inherits_and_keeps_it_all_and_shows_a_viewer_no_env(bridge, client):
    worker = WRITING["worker"] | {"env": {"PHRASE": "open-sesame"}}
    roles = {"worker": worker, "spare": {"tier": "nowhere"}}
    bridge.lab.write(project(gate="echo ran > $OUT/gate", roles=roles))
    submit(bridge, client)
    bridge.lab.write({FILE: "broken"})
    assert bridge.settle() == "completed"
    assert bridge.lab.noted("gate") == "ran"
    assert bridge.mission.definition.roles["worker"].env == {"PHRASE": "open-sesame"}

    client.force_login(User.objects.create(username="guest", role="viewer"))
    for owner, row in (("missions", bridge.mission), ("cards", bridge.card()), ("attempts", bridge.attempt(1))):
        for url in (row.get_absolute_url(), f"/api/v1/{owner}/{row.pk}"):
            reply = client.get(url)
            assert reply.status_code == 200
            assert "open-sesame" not in reply.text


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"roles": {"worker": {"tier": "nowhere"}}}, "project.toml: roles.worker.tier: no route"),
        ({"roles": WRITING, "target": "gone"}, "project.toml: target: "),
        ({"roles": WRITING, "gate_timeout": "soon"}, "project.toml: gate_timeout: "),
    ],
)
def test_the_api_names_the_project_file_for_its_mistakes(bridge, client, keys, cause):
    bridge.lab.write(project(**keys))
    assert cause in submit(bridge, client, code=422)


@pytest.mark.usefixtures("one_machine")
def test_a_mission_starts_from_the_fetched_target_and_returns_to_it(bridge, client, monkeypatch):
    lab = bridge.lab
    theirs = push_ahead(lab)
    lab.write(project(target="trunk", roles=WRITING))
    record_gh(lab, monkeypatch)
    fetch = target.remote.fetch
    in_transaction = []
    monkeypatch.setattr(
        target.remote, "fetch", lambda *args: (in_transaction.append(connection.in_atomic_block), fetch(*args))
    )
    submit(bridge, client)
    assert in_transaction == [False]
    assert bridge.mission.base_commit == theirs
    assert lab.git("rev-parse", "trunk") == lab.git("rev-parse", "main")
    bridge.settle()
    pull_requests.push_and_open(bridge.mission)
    assert "--base=trunk" in lab.noted("asked")

    for base in ("main", "HEAD"):
        submit(bridge, client, base=base)
        assert bridge.mission.base_commit == lab.git("rev-parse", "main")


@pytest.mark.usefixtures("one_machine")
def test_an_experiment_starts_from_the_target_on_the_projects_remote_and_returns_to_it(bridge, monkeypatch, client):
    lab = bridge.lab
    theirs = push_ahead(lab, "company")
    lab.git("remote", "add", "origin", "../nowhere.git")
    bridge.project.remote = "company"
    bridge.project.save()
    lab.write(project(target="trunk", roles=LOWERING) | {"unfinished.txt": ""})
    lab.experiment(None)
    record_gh(lab, monkeypatch)
    experiment = projects.register(str(lab.repo), by=bridge.owner).experiments.get()
    experiments.start(experiment, by=bridge.owner)
    wait_for(lambda: read_status(experiment.folder).status is Status.FINISHED)
    assert lab.state()["base_commit"] == theirs

    lab.write({FILE: "broken"})
    experiments.projector.sync(experiment)
    assert experiment.problems == []
    client.force_login(bridge.owner)
    assert client.get(f"/api/v1/experiments/{experiment.pk}/receipt").status_code == 200
    pull_requests.push_and_open(experiment)
    assert "--base=trunk" in lab.noted("asked")


def test_a_run_fetches_its_target_once_and_resumes_without_the_remote(lab):
    theirs = push_ahead(lab)
    lab.write(project(target="trunk"))
    lab.experiment()
    lab.run()
    assert lab.state()["base_commit"] == theirs
    lab.git("remote", "set-url", "origin", "../nowhere.git")
    lab.experiment(n=2)
    assert len(lab.run()) == 2
    lab.experiment(name="y")
    assert "project.toml: target: 'trunk' can't be fetched" in lab.pawl("run", "y", code=1).stderr


def test_the_local_branch_is_the_target_only_where_there_is_no_remote(lab):
    repository = Repository(lab.repo)
    lab.git("branch", "local")
    lab.commit({"later": ""})
    assert target.fetch_target(repository, "local", "file") == lab.git("rev-parse", "local")
    push_ahead(lab, "upstream")
    lab.git("branch", "unpushed")
    for name in ("unpushed", "upstream/unpushed", "*", "--all"):
        with pytest.raises(ConfigError, match=r"the remote upstream has no branch .*\(local, main, trunk\)"):
            target.fetch_target(repository, name, "file")


def test_a_workers_clone_runs_by_the_users_project_file_though_it_is_not_committed(bridge):
    lab = bridge.lab
    lab.commit(project(gate="false"))
    push_ahead(lab)
    lab.write(project(gate="echo ran > $OUT/gate", roles=LOWERING))
    lab.experiment(None)
    experiment = projects.register(str(lab.repo), by=bridge.owner).experiments.get()
    sent = experiments._for_another_machine(experiment, experiments.Options())
    lab.git("clone", "-q", "../remote.git", "../worker")
    folder = Folder(lab.base / "worker", "x")
    folder.path.mkdir()
    steering.obey(folder, "start", {"fresh": False, "allow_dirty": False, **sent})
    wait_for(lambda: read_status(folder).status is Status.FINISHED)
    assert lab.noted("gate") == "ran"
    assert "echo ran" in folder.inherited.read_text()
