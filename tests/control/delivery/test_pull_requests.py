"""Pushing a branch and opening its pull request, with real git and the real `gh`."""

import pytest

from control.fleet import jobs
from control.models import AuditEntry
from control.services import cards, pull_requests
from runs.errors import ConflictError, PawlError
from tests.support.forge import OUTAGE
from tests.support.kept import HandMadeRun
from tests.support.lab import need
from tests.support.missions import DONE, WRITE, card, definition

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_machine")]


def deliver(bridge, **options):
    pull_requests.deliver(bridge.mission, by=bridge.owner, **options)


def land_another(bridge, key):
    cards.add(bridge.mission, card(key), by=bridge.owner)
    bridge.settle()


def audited():
    return list(AuditEntry.objects.filter(action__regex="deliver|push").order_by("id").values_list("action", flat=True))


def test_the_pull_request_goes_to_the_projects_remote_and_the_branch_that_the_work_began_on(bridge, forge):
    bridge.lab.git("switch", "-qc", "feature")
    bridge.lab.commit({"feature.txt": ""})
    bridge.lab.git("push", "-q", "origin", "feature")
    forge.add_repository("maker/app", "upstream")
    bridge.run(title="--web fixes #3")
    bridge.lab.git("switch", "-q", "main")

    deliver(bridge)

    [pull] = forge.pulls
    assert (pull.repository, pull.base, pull.title) == ("team/app", "feature", "--web fixes (see #3)")
    assert bridge.mission.pull_request == pull.url
    assert forge.tip(pull.head) == bridge.mission.tip
    assert audited() == ["mission.delivered"]


def test_a_target_on_another_remote_gets_the_pull_request_from_the_fork(bridge, forge):
    forge.add_repository("maker/app", "upstream")
    theirs = forge.commit("main", {"theirs.txt": ""}, repository="maker/app")
    bridge.run(target="upstream/main")

    deliver(bridge)

    [pull] = forge.pulls
    assert (pull.repository, pull.base, pull.head_repository) == ("maker/app", "main", "team/app")
    assert bridge.mission.base_commit == theirs
    assert forge.tip(pull.head, "maker/app") == ""


def test_work_after_a_merge_gets_a_new_pull_request_that_tells_only_of_it(bridge, forge, deliver_what_is_due):
    bridge.run(pull_request=True)
    deliver_what_is_due()
    forge.squash(forge.pulls[0])

    with pytest.raises(ConflictError, match="was merged"):
        deliver(bridge)
    deliver_what_is_due()
    assert forge.tip(bridge.mission.branch) == ""

    land_another(bridge, "b")
    deliver_what_is_due()
    bridge.settle()  # which replays it on the target
    deliver_what_is_due()

    bridge.mission.refresh_from_db()
    assert bridge.mission.pull_request == forge.pulls[1].url
    assert bridge.mission.pull_request_state == "open"
    assert "Card b" in forge.pulls[1].body
    assert "Card a" not in forge.pulls[1].body


def test_a_closed_pull_request_gets_no_push_until_a_person_asks(bridge, forge, deliver_what_is_due):
    bridge.run(pull_request=True)
    deliver_what_is_due()
    forge.turn_down(forge.pulls[0])
    land_another(bridge, "b")

    deliver_what_is_due()
    assert forge.pushes(bridge.mission.branch) == [bridge.card("a").commit]

    deliver(bridge)
    assert [pull.state for pull in forge.pulls] == ["CLOSED", "OPEN"]


def test_the_text_follows_the_branch_and_keeps_what_people_wrote(bridge, forge):
    bridge.run()
    deliver(bridge)
    [pull] = forge.pulls
    pull.title = "A better title"
    pull.body = f"Above.\r\n{pull.body}\r\nBelow."
    land_another(bridge, "b")

    deliver(bridge)

    assert pull.title == "A better title"
    assert pull.body.startswith("Above.")
    assert pull.body.endswith("Below.")
    assert (pull.body.count("Card a"), pull.body.count("Card b")) == (1, 1)


def test_a_private_commit_is_pushed_only_on_a_persons_word(bridge, forge, client, deliver_what_is_due):
    private = bridge.lab.commit({"salaries.txt": ""}, "Not for anyone")
    forge.commit("main", {"theirs.txt": ""})
    bridge.run(pull_request=True)
    client.force_login(bridge.owner)
    address = f"/api/v1/missions/{bridge.mission.pk}/deliver"

    deliver_what_is_due()
    refusal = client.post(address)

    assert refusal.status_code == 409
    assert f"1 commit that is neither Pawl's nor on the remote: {private[:10]} Not for anyone." in refusal.text
    assert forge.tip(bridge.mission.branch) == ""
    assert bridge.notices()[-1] == ("needs_you", "has no pull request")

    assert client.post(f"{address}?include_private=true").json()["delivery_state"] == "complete"
    land_another(bridge, "b")
    deliver_what_is_due()
    assert forge.tip(bridge.mission.branch) == bridge.mission.tip


def test_a_fleet_takes_no_private_commit_to_the_remote_unless_the_mission_names_its_base(bridge, forge, monkeypatch):
    monkeypatch.setattr(jobs, "is_fleet", lambda: True)
    monkeypatch.setattr(jobs, "send", lambda *args, **keys: None)
    private = bridge.lab.commit({"salaries.txt": ""}, "Not for anyone")

    with pytest.raises(ConflictError, match="Not for anyone"):
        bridge.submit()
    bridge.submit(base="HEAD")

    assert bridge.mission.base_commit == private


def test_a_persons_commit_on_the_branch_is_not_pushed_unasked(bridge, forge, deliver_what_is_due):
    bridge.run(pull_request=True, commits={"author": "dev <dev@example.invalid>"})
    bridge.lab.git("switch", "-q", bridge.mission.branch)
    own = bridge.lab.commit({"notes.txt": ""}, "Half done")
    bridge.lab.git("switch", "-q", "main")

    deliver_what_is_due()
    bridge.mission.refresh_from_db()
    assert bridge.mission.private_commits == [f"{own[:10]} Half done"]
    assert forge.pulls == []

    deliver(bridge)
    assert forge.tip(bridge.mission.branch) == own


def test_the_audit_trail_and_the_page_say_how_far_a_delivery_got(bridge, forge, client):
    lab = bridge.lab
    bridge.run()
    client.force_login(bridge.owner)

    lab.git("remote", "rename", "origin", "elsewhere")
    with pytest.raises(PawlError, match="has no remote 'origin'"):
        deliver(bridge)
    lab.git("remote", "rename", "elsewhere", "origin")

    token = lab.env.pop("GH_TOKEN")
    with pytest.raises(PawlError, match=r"is pushed to origin, but no pull request is opened: .*gh auth login"):
        deliver(bridge)
    lab.env["GH_TOKEN"] = token

    (lab.out / "git").symlink_to(need("git"))
    lab.env["PATH"] = str(lab.out)
    with pytest.raises(PawlError):
        deliver(bridge)

    assert audited() == ["mission.delivery_failed", "mission.pushed", "mission.pushed"]
    assert "`gh` is not installed" in client.get(bridge.mission.get_absolute_url()).text
    assert forge.tip(bridge.mission.branch) == bridge.mission.tip


def test_another_forge_gets_the_push_and_one_notice(bridge, forge, deliver_what_is_due):
    bridge.lab.git("config", "--add", f"url.{bridge.lab.base}/forge/.insteadOf", "https://gitlab.example.invalid/")
    bridge.lab.git("remote", "set-url", "origin", "https://gitlab.example.invalid/team/app.git")
    bridge.run(pull_request=True)

    deliver_what_is_due()
    deliver_what_is_due()

    bridge.mission.refresh_from_db()
    assert "Pawl can't talk to other forges" in bridge.mission.delivery
    assert forge.tip(bridge.mission.branch) == bridge.mission.tip
    assert bridge.notices().count(("needs_you", "has no pull request")) == 1
    assert forge.requests == []


def test_an_outage_of_the_forge_only_delays_the_pull_request(bridge, forge, deliver_what_is_due):
    bridge.run(pull_request=True)
    forge.trouble = OUTAGE
    deliver_what_is_due()
    forge.trouble = None

    deliver_what_is_due()

    assert len(forge.pulls) == 1
    assert forge.pushes(bridge.mission.branch) == [bridge.mission.tip]
    assert audited() == ["mission.delivered"]


@pytest.mark.parametrize("theirs", ["theirs.txt", "b.txt"], ids=["clean", "conflict"])
def test_a_reviewers_commit_is_merged_in_before_the_push(bridge, forge, deliver_what_is_due, theirs):
    bridge.run(f"case $PAWL_CARD in merge*) echo both > b.txt;; *) {WRITE};; esac; {DONE}", pull_request=True)
    deliver_what_is_due()
    reviewers = forge.commit(bridge.mission.branch, {theirs: "theirs\n"})
    land_another(bridge, "b")

    deliver_what_is_due()
    bridge.mission.refresh_from_db()
    assert bridge.mission.delivery_state == "waiting"
    assert bridge.settle() == "completed"
    deliver_what_is_due()

    tip = forge.tip(bridge.mission.branch)
    assert forge.git("show", "-s", "--format=%P", tip).split() == [bridge.card("b").commit, reviewers]


def test_with_no_server_the_commands_deliver_what_they_were_asked_to(lab, forge):
    lab.experiment(experiment={"pull_request": True})
    (lab.base / "mission.toml").write_text(definition(pull_request=True))

    assert "Pull request: https://github.com/team/app/pull/1" in lab.pawl("run", "x").stdout
    assert "Pull request: https://github.com/team/app/pull/2" in lab.pawl("mission", "run", "../mission.toml").stdout
    assert "/pull/1" in lab.pawl("deliver", "x").stdout
    assert "/pull/2" in lab.pawl("deliver", "mission-1").stdout
    assert "has no mission 7" in lab.pawl("deliver", "mission-7", code=1).stderr
    assert [pull.head for pull in forge.pulls] == ["pawl/x", "pawl/mission-1"]
    assert "pawl verify x" in forge.pulls[0].body


def test_a_reviewers_commit_on_an_experiments_branch_is_merged_in(lab, forge):
    lab.experiment()
    lab.run()
    lab.pawl("deliver", "x")
    reviewers = forge.commit("pawl/x", {"theirs.txt": ""})
    lab.run("--fresh")

    lab.pawl("deliver", "x")

    assert forge.git("show", "-s", "--format=%P", "pawl/x").split()[1] == reviewers
    assert "score from 100 to 98" in forge.pulls[0].title


def test_an_experiments_pull_request_claims_no_gain_that_the_target_has(lab, forge):
    run = HandMadeRun(lab)
    run.keep(a=-5)
    run.keep(b=5)
    run.save(target="main")
    lab.git("checkout", "-q", "main")
    lab.git("push", "-q", "origin", "main")
    forge.commit("main", {"a": "-5\n"})
    lab.pawl("update", "x")

    lab.pawl("deliver", "x")

    [pull] = forge.pulls
    assert pull.title == "x: score from 70 to 50, 28.6% better"
    assert "The target has attempt 1 already" in pull.body
    assert "iteration 1" not in pull.body
