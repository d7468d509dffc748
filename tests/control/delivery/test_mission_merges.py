"""The target's commits, and a reviewer's, come into a mission's branch as real merges."""

import pytest

from control.delivery import mission_merges, standing
from control.models import Mission
from control.services import cards, changes, external_cards, mission_updates, missions
from runs.card.records.results import WorkerResult
from runs.errors import ConflictError
from tests.support.colleague import Colleague
from tests.support.missions import DONE, PASS, WRITE, card, first, until

pytestmark = pytest.mark.slow

OURS = "echo ours > value.txt"
RESOLVE = "cp value.txt $OUT/given; echo both > value.txt"
SECRET = "sk-0123456789abcdefghij"


@pytest.fixture
def colleague(bridge):
    return Colleague(bridge.lab)


def worker(on_a_merge, otherwise=OURS):
    return f"case $PAWL_CARD in merge-*) {on_a_merge};; *) {otherwise};; esac; {DONE}"


def saying(summary):
    return f"""echo '{{"result": "phase_complete", "summary": "{summary}"}}' > $PAWL_RESULT_FILE; exit"""


def update(bridge):
    return mission_updates.update_mission(bridge.mission, by=bridge.owner)


def parents(bridge, revision=""):
    return bridge.lab.git("rev-parse", f"{bridge.mission.branch}{revision}^@").split()


def on_branch(bridge, path):
    return bridge.lab.git("show", f"{bridge.mission.branch}:{path}")


def stands(bridge):
    standing.look(bridge.mission)
    return bridge.mission.behind, bridge.mission.conflicts


def test_a_clean_update_of_a_completed_mission_is_gated_once_and_runs_no_agent(bridge, colleague):
    lab = bridge.lab
    bridge.run(OURS, gate="sh score.sh >> $OUT/gated", auditor=PASS, protect=["ci/**"])
    before = bridge.mission.tip
    assert update(bridge) is None
    theirs = colleague.push({"score.sh": "echo their gate\n", "ci/job": "new"})
    refs = lab.git("for-each-ref", "refs/remotes", "refs/heads/main")

    assert update(bridge) == update(bridge)

    assert bridge.settle() == "completed"
    assert parents(bridge) == [before, theirs]
    assert bridge.ends()[3:] == ["land complete"]
    assert "Review" not in lab.git("log", "-1", "--format=%b", bridge.mission.branch)
    assert lab.noted("gated").count("their gate") == 1
    assert stands(bridge) == (0, [])
    assert update(bridge) is None
    assert lab.git("for-each-ref", "refs/remotes", "refs/heads/main") == refs


def test_a_conflict_goes_to_the_worker_and_only_its_resolution_is_judged(bridge, colleague):
    role = {"command": worker(first("true", RESOLVE)), "env": {"API_KEY": SECRET}}
    bridge.run(role, gate="sh score.sh", auditor=PASS, protect=["ci/**"], limits={"max_attempts": 2})
    before = bridge.mission.tip
    theirs = colleague.push({"value.txt": "theirs\n", "score.sh": "true\n", "ci/job": SECRET, "test_new.py": ""})
    assert stands(bridge) == (1, ["value.txt"])

    merge = update(bridge)

    assert bridge.settle() == "completed"
    assert bridge.ends()[3:] == ["land conflict", "work failed", "work complete", "review complete", "land complete"]
    assert "conflict markers are left in value.txt" in bridge.file(6)
    assert bridge.lab.noted("given").splitlines()[1:4] == ["ours", "=======", "theirs"]
    assert [line for line in bridge.file(7).splitlines() if line.startswith("+++")] == ["+++ b/value.txt"]
    assert bridge.card(merge.key).load_progress().latest_tests.finding == "no_tests"
    assert parents(bridge) == [before, theirs]
    assert on_branch(bridge, "value.txt") == "both"
    assert on_branch(bridge, "score.sh") == "true"
    assert stands(bridge) == (0, [])


def test_a_merge_that_is_red_is_mended_but_not_by_changing_a_check_that_the_target_brought(bridge, colleague):
    mend = first("echo true > check.sh", "touch needed")
    bridge.run(worker(mend), gate="sh score.sh")
    theirs = colleague.push({"score.sh": "sh check.sh\n", "check.sh": "test -e needed\n"})

    update(bridge)

    assert bridge.settle() == "completed"
    assert bridge.ends()[2:] == ["land gate_red", "work failed", "work complete", "land complete"]
    assert on_branch(bridge, "check.sh") == "test -e needed"
    assert parents(bridge)[1] == theirs


def test_conflicts_with_no_markers_are_explained_and_go_back_until_each_is_changed_or_named(bridge, colleague):
    lab = bridge.lab
    listed = "one\ntwo\nthree\n"
    colleague.push({"logo.bin": "\0old", "NOTES": "old", "M.in": listed})
    ours = r"printf '\0ours' > logo.bin; echo ours > NOTES; mv M.in M1.in"
    resolve = f"git show $(cat $OUT/theirs):logo.bin > logo.bin; rm M1.in; {saying('Kept NOTES.')}"
    bridge.run(worker(first("true", resolve), ours), auditor=PASS, target="main")
    theirs = colleague.push({"logo.bin": "\0theirs", "NOTES": None, "M.in": None, "M2.in": listed})
    (lab.out / "theirs").write_text(theirs)
    before = bridge.mission.tip

    update(bridge)

    assert bridge.settle() == "completed"
    assert bridge.ends()[3:] == ["land conflict", "work failed", "work complete", "review complete", "land complete"]
    assert "unresolved in M.in, M1.in, M2.in, NOTES, logo.bin" in bridge.attempt(5).notes
    for prompt in (bridge.file(5), bridge.file(7)):
        assert "CONFLICT (rename/rename)" in prompt
        assert f"CONFLICT (modify/delete): NOTES deleted in {theirs}" in prompt
        assert f"git has left logo.bin as in the mission's branch ({before})" in prompt
        assert f"git has left M2.in as in what is merged ({theirs})" in prompt
    assert lab.git("diff", "--name-only", theirs, bridge.mission.branch) == "NOTES"
    message = lab.git("log", "-1", "--format=%B", bridge.mission.branch)
    assert "Kept NOTES." in message
    assert "Conflicts:\n- M.in\n- M1.in\n- M2.in\n- NOTES\n- logo.bin\n\nPawl-Mission" in message


@pytest.mark.parametrize("cure", ["paths", "by hand"])
def test_a_conflict_in_a_check_goes_to_a_person_before_any_agent(bridge, colleague, cure):
    lab = bridge.lab
    script = worker("echo true both > score.sh", "echo true ours > score.sh")
    bridge.run(script, gate="sh score.sh", cards=[card("a", paths=["score.sh"])])
    theirs = colleague.push({"score.sh": "true theirs\n"})

    merge = update(bridge)

    assert bridge.settle() == "waiting"
    assert bridge.ends()[2:] == ["land blocked"]
    assert """`paths`, as in ["score.sh", "**"], or merge by hand""" in bridge.question().text
    if cure == "paths":
        cards.edit(bridge.card(merge.key), {"paths": ["score.sh", "**"]}, by=bridge.owner)
    else:
        lab.git("switch", "-q", bridge.mission.branch)
        lab.git("merge", "-q", "-Xtheirs", theirs)
        lab.git("switch", "-q", "main")
        bridge.answer("retry")
    assert bridge.settle() == "completed"
    assert parents(bridge)[1] == theirs
    assert on_branch(bridge, "score.sh") == ("true both" if cure == "paths" else "true theirs")
    assert bridge.charged(merge.key) == 0


def test_a_conflict_with_no_markers_may_be_left_as_it_is_while_another_card_lands(bridge, colleague):
    keep = f"touch $OUT/merging; {until('go')}; {saying('value.txt is still needed.')}"
    bridge.run(worker(keep, f"{OURS}; {WRITE}"), limits={"max_parallel": 2})
    theirs = colleague.push({"value.txt": None})
    update(bridge)
    bridge.until((bridge.lab.out / "merging").exists)
    cards.add(bridge.mission, card("b"), by=bridge.owner)
    bridge.until(lambda: bridge.card("b").state == "done")

    (bridge.lab.out / "go").touch()

    assert bridge.settle() == "completed"
    assert parents(bridge) == [bridge.card("b").commit, theirs]
    assert bridge.landed() == {"a.txt": "1", "b.txt": "1", "value.txt": "ours"}


def test_a_manifest_that_conflicts_can_be_resolved_if_its_checks_stay_those_of_a_side(bridge, colleague):
    def manifest(version, test="true"):
        return f'{{"scripts": {{"test": "{test}"}},\n\n\n"version": "{version}"}}\n'

    def write(*args):
        return f"printf '{manifest(*args)}' > package.json"

    colleague.push({"package.json": manifest(1)})
    bridge.run(worker(first(write(4, "exit 0"), write(4)), write(2)), gate="true || npm test", target="main")
    colleague.push({"package.json": manifest(3)})

    update(bridge)

    assert bridge.settle() == "completed"
    assert bridge.ends()[2:] == ["land conflict", "work failed", "work complete", "land complete"]
    assert on_branch(bridge, "package.json") == manifest(4).strip()


def test_the_guards_follow_the_target_that_has_been_merged(bridge, colleague):
    guard = {"name": "size", "command": "sh score.sh", "direction": "min"}
    bridge.run(guards=[guard])
    colleague.push({"value.txt": "200\n"})

    update(bridge)
    cards.add(bridge.mission, card("b", needs=["merge-main"]), by=bridge.owner)

    assert bridge.settle() == "completed"
    assert bridge.ends()[2:] == ["land complete", "work complete", "land complete"]


@pytest.mark.parametrize(
    "merging",
    [
        "git merge main; echo both > value.txt; git commit -qam merged",
        "git merge main; echo both > value.txt",
        "git pull --no-rebase origin main; echo both > value.txt; git commit -qam merged",
    ],
)
def test_a_card_that_merges_main_and_resolves_it_lands_as_a_real_merge(bridge, colleague, merging):
    bridge.run(worker("false", f"if test $PAWL_CARD = a; then {OURS}; else {merging}; fi"), gate="sh score.sh")
    before = bridge.mission.tip
    theirs = colleague.push({"value.txt": "theirs\n", "score.sh": "true\n", "left.orig": "theirs"})
    if "pull" not in merging:
        bridge.lab.git("pull", "-q", "origin", "main")

    cards.add(bridge.mission, card("b", paths=["value.txt"]), by=bridge.owner)

    assert bridge.settle() == "completed"
    assert bridge.ends()[2:] == ["work complete", "land complete"]
    assert parents(bridge) == [before, theirs]
    assert bridge.lab.git("diff", "--name-only", theirs, bridge.mission.branch) == "value.txt"
    assert stands(bridge) == (0, [])


@pytest.mark.parametrize(
    ("merging", "fault"),
    [("git merge main", "conflict markers are left in value.txt"), ("git merge other", "score.sh")],
)
def test_a_cards_own_merge_hides_no_marker_and_no_other_branchs_change(bridge, merging, fault):
    lab = bridge.lab
    script = f"if test $PAWL_CARD = a; then {OURS}; else {merging}; fi; {DONE}"
    bridge.run(script, gate="sh score.sh", limits={"max_attempts": 1})
    lab.git("switch", "-qc", "other")
    lab.commit({"score.sh": "true\n"})
    lab.git("switch", "-q", "main")
    lab.commit({"value.txt": "theirs\n"})

    cards.add(bridge.mission, card("b"), by=bridge.owner)

    assert bridge.settle() == "waiting"
    assert fault in bridge.question().text


def test_a_card_that_resolves_a_merge_is_not_credited_with_the_targets_gain(bridge):
    merging = first("git merge main; echo 50 > value.txt", "echo 40 > value.txt")
    bridge.run(f"if test $PAWL_CARD = a; then echo 90 > value.txt; else {merging}; fi; {DONE}")
    bridge.lab.commit({"value.txt": "50\n"})

    cards.add(bridge.mission, card("b", objective={"command": "sh score.sh", "direction": "min"}), by=bridge.owner)

    assert bridge.settle() == "completed"
    assert bridge.ends()[2:] == ["work failed", "work complete", "land complete"]
    assert bridge.card("b").load_progress().latest_measurement.objective.start_score == 50


@pytest.mark.parametrize("is_an_update", [False, True])
def test_an_outside_agents_merge_lands_as_a_real_merge(bridge, is_an_update):
    lab = bridge.lab

    def report(key, commit):
        bridge.until(lambda: bridge.card(key).load_progress().awaits_outside_work)
        external_cards.report(bridge.card(key), commit, WorkerResult(result="phase_complete"), by=bridge.owner)
        bridge.until(lambda: bridge.mission.status != "active" or bridge.card(key).load_progress().awaits_outside_work)

    bridge.submit(None, cards=[card("a", executor="external")], gate="sh score.sh", approval={"landing": is_an_update})
    lab.git("switch", "-q", "--detach")
    report("a", lab.commit({"value.txt": "ours\n"}))
    if is_an_update:
        bridge.answer("approve")
    before = bridge.mission.tip
    lab.git("switch", "-q", "main")
    theirs = lab.commit({"value.txt": "theirs\n", "score.sh": "true\n"})
    merge = (
        update(bridge) if is_an_update else cards.add(bridge.mission, card("b", executor="external"), by=bridge.owner)
    )
    lab.git("switch", "-q", "--detach", before)
    if is_an_update:
        report(merge.key, lab.commit({"value.txt": "not merged\n"}))
        assert f"it doesn't merge {theirs}" in bridge.attempt(4).notes
    lab.git("merge", "-q", "-Xours", "main")

    report(merge.key, lab.commit({"value.txt": "both\n"}))

    if is_an_update:
        waiting = bridge.card(merge.key)
        with changes.open_diff(waiting, changes.current(waiting)) as diff:
            assert b"score.sh" not in diff.read()
        bridge.answer("approve")
    assert parents(bridge) == [before, theirs]
    assert on_branch(bridge, "score.sh") == "true"


def test_a_merge_that_a_person_has_removed_can_be_made_again(bridge, colleague):
    bridge.run(worker(RESOLVE))
    before = bridge.mission.tip
    theirs = colleague.push({"value.txt": "theirs\n", "new.txt": "theirs"})
    update(bridge)
    bridge.settle()
    bridge.lab.git("branch", "-f", bridge.mission.branch, before)

    update(bridge)

    assert bridge.settle() == "completed"
    assert parents(bridge) == [before, theirs]
    assert on_branch(bridge, "new.txt") == "theirs"


def test_a_reviewers_commit_is_a_fast_forward_or_else_one_card(bridge, colleague):
    lab = bridge.lab
    bridge.run()
    mission = bridge.mission
    Mission.objects.update(remote="")  # in a fleet, a landing would take them in by itself
    name = f"origin/{mission.branch}"
    lab.git("push", "-q", "origin", mission.branch)
    one = colleague.push({"one.txt": ""}, mission.branch)
    standing.look(mission)
    assert mission_merges.bring_in(mission, one, name)
    assert mission.tip == lab.git("rev-parse", mission.branch) == one

    cards.add(mission, card("b"), by=bridge.owner)
    bridge.settle()
    two = colleague.push({"two.txt": ""}, mission.branch)
    standing.look(mission)
    assert not mission_merges.bring_in(mission, two, name)
    assert not mission_merges.bring_in(mission, two, name)

    assert bridge.settle() == "completed"
    assert mission.cards.count() == 3
    assert parents(bridge) == [bridge.card("b").commit, two]
    assert mission_merges.bring_in(mission, two, name)


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_in_a_fleet_a_reviewers_push_is_taken_in_as_the_next_card_lands(bridge, colleague, is_rewritten):
    bridge.run()
    branch = bridge.mission.branch
    bridge.lab.git("push", "-q", "origin", branch)
    Mission.objects.update(remote=str(colleague.remote))
    standing.look(bridge.mission)
    theirs = colleague.push({"review.txt": "theirs"}, branch, amend=is_rewritten)

    cards.add(bridge.mission, card("b"), by=bridge.owner)

    assert bridge.settle() == "completed"
    assert bridge.landed() == {"a.txt": "1", "b.txt": "1", "review.txt": "theirs"}
    assert colleague.sees(branch) == bridge.mission.tip
    assert parents(bridge) == [theirs]
    assert bridge.charged("b") == 0


def test_a_merge_that_was_cancelled_comes_back_only_at_a_persons_word(bridge, colleague):
    bridge.run()
    theirs = colleague.push({"new.txt": ""})
    cards.cancel(update(bridge), by=bridge.owner)
    bridge.settle()

    assert not mission_merges.bring_in(bridge.mission, theirs, "main")
    assert bridge.states() == {"a": "done", "merge-main": "cancelled"}

    update(bridge)
    assert bridge.settle() == "completed"
    assert parents(bridge)[1] == theirs
    assert bridge.mission.attempts.filter(kind="work").count() == 1


def test_an_update_that_cant_be_made_is_refused(bridge):
    lab = bridge.lab
    bridge.submit()
    missions.cancel(bridge.mission, by=bridge.owner)
    lab.commit({"new.txt": ""})
    with pytest.raises(ConflictError, match="was cancelled"):
        update(bridge)

    lab.git("reset", "-q", lab.git("commit-tree", "-m", "Another root", "HEAD^{tree}"))
    with pytest.raises(ConflictError, match="no history in common"):
        update(bridge)
