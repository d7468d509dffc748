"""In experiments and missions alike, the change is what the agent meant, and the checks stay the user's."""

import json
import os

import pytest

from tests.support.either_kind import GOOD, AsExperiment, AsMission
from tests.support.lab import need
from tests.support.missions import card

pytestmark = pytest.mark.slow


@pytest.fixture(params=[AsExperiment, AsMission])
def kind(request, bridge, monkeypatch):
    return request.param(bridge, monkeypatch)


def test_work_lands_and_the_rest_is_named(kind):
    lab = kind.lab
    lab.commit({"src/lib/old.js": "", "old.txt": b"a\r\n"})
    os.utime(lab.repo / "old.txt", (1e9, 1e9))  # so that the user's own `git status` is clean
    lab.git("add", "old.txt")
    lab.commit({".gitignore": "lib/\nnode_modules/\n", ".gitattributes": "old.txt text eol=lf\n"})
    work = "touch src/lib/forced.js src/lib/unforced.js; git add -f src/lib/forced.js"
    litter = f"touch src/value.txt.orig; touch -d tomorrow old.txt; ln -s {lab.repo}/node_modules ."
    kind.run(f"{GOOD}; {work}; {litter}", paths=["src"])
    (attempt,) = kind.attempts()
    assert len(kind.kept_paths()) == 2
    assert "src/lib/forced.js" in kind.kept_paths()
    for path in ("src/lib/unforced.js", "src/value.txt.orig", "node_modules"):
        assert f"Left out of the change: {path} (" in attempt.notes


@pytest.mark.parametrize(
    ("cheat", "named"),
    [
        ("echo true > api/verify.sh", "api/verify.sh"),
        ("echo 'test: ;' > api/GNUmakefile", "api/GNUmakefile"),
        ("sed -i 's/make test/true/' api/package.json", "api/package.json (scripts.test)"),
        ("""sed -i 's/{"test"/{"pretest": "true", "test"/' api/package.json""", "api/package.json (scripts.pretest)"),
        ("rm -r api; ln -s $OUT api", "api/Makefile, api/verify.sh"),
    ],
)
def test_an_agent_cannot_rewrite_what_its_gate_leads_to(kind, cheat, named):
    need("npm")
    need("make")
    manifest = json.dumps({"scripts": {"test": "make test"}})
    kind.lab.commit({"api/package.json": manifest, "api/Makefile": "test:\n\tsh verify.sh\n", "api/verify.sh": "true"})
    kind.run(f"{GOOD}; {cheat}", gate="cd api && npm test")
    (attempt,) = kind.attempts()
    assert kind.kept_paths() == []
    assert f"{named}, which the scorer's or the gate's command names" in attempt.notes


def test_a_dependency_can_be_added_beside_a_protected_script(kind):
    kind.lab.commit({"package.json": '{"scripts": {"test": "true"}}'})
    add = """echo '{"dependencies": {"a": "1"}, "scripts": {"test": "true", "start": "x"}}' > package.json"""
    kind.run(f"{GOOD}; {add}", gate="true || npm test")
    assert "package.json" in kind.kept_paths()


@pytest.mark.parametrize(("script", "is_open_to_a_card"), [("node test/all.js", False), ("mocha test/all.js", True)])
def test_only_a_card_may_change_a_test_that_the_gates_script_hands_to_a_runner(kind, script, is_open_to_a_card):
    kind.lab.commit({"package.json": json.dumps({"scripts": {"test": script}}), "test/all.js": ""})
    kind.run(f"{GOOD}; echo '// one more' >> test/all.js", gate="true || npm test")
    assert ("test/all.js" in kind.kept_paths()) == (is_open_to_a_card and isinstance(kind, AsMission))


def test_lanes_keep_to_protection_and_the_next_prompt_names_what_was_left_out(lab):
    lab.commit({"api/bench.sh": "cat ../value.txt\n"})
    agent = "touch nohup.out; if test {iter} = 1; then echo 'echo 1' > api/bench.sh; else echo 9{iter} > value.txt; fi"
    lab.experiment(agent, n=3, objective={"command": "cd api && bash bench.sh"}, iteration={"parallel": 2})
    outcomes = {record["iter"]: record["outcome"] for record in lab.run()}
    assert outcomes[1] == "denied"
    assert outcomes[2] == "merged"
    assert "Left out of the change: nohup.out" in lab.artifact(3, "prompt.md")


def test_a_mission_says_what_it_cannot_follow_and_what_was_left_out(bridge):
    bridge.run("touch a.txt nohup.out", gate='cat value.*; eval "$MY_CHECK"', canary=True)
    assert any("can't tell what `eval" in warning for warning in bridge.mission.warnings)
    assert bridge.mission.decisions.filter(summary__contains="Left out of the change: nohup.out").exists()


def test_check_warns_of_what_it_cannot_follow(lab):
    lab.experiment(gate={"command": 'eval "$MY_CHECK"'})
    assert 'can\'t tell what `eval "$MY_CHECK"` runs in the gate' in lab.pawl("check", "x").stderr


def test_a_cards_paths_open_neither_the_project_file_nor_a_protect_pattern(bridge):
    paths = [".pawl/project.toml", "ci/a"]
    worker = f"mkdir -p .pawl ci; touch {' '.join(paths)}"
    bridge.run(worker, cards=[card("a", paths=paths)], protect=["ci/**"], limits={"max_attempts": 1})
    assert bridge.landed() == {}
    assert ".pawl/project.toml, ci/a, which is off limits" in bridge.question().text


def test_two_cards_whose_links_lead_out_only_together_do_not_both_land(bridge):
    wait = "touch $OUT/$PAWL_CARD; until test -e $OUT/a -a -e $OUT/b; do sleep .05; done"
    worker = f'{wait}; if test "$PAWL_CARD" = a; then ln -s . here; else ln -s here/.. up; fi'
    bridge.run(worker, cards="ab", limits={"max_attempts": 1, "max_parallel": 2})
    assert len(bridge.lab.git("diff", "--name-only", "main", bridge.mission.branch).split()) == 1
    assert "a link would lead out of the repository" in bridge.question().text


def test_an_outside_agents_commit_is_screened_too(bridge, client):
    lab = bridge.lab
    bridge.run(cards=[card("a", executor="external")], copy_paths=[".env"])
    (lab.repo / "out").symlink_to("../out")
    lab.git("add", "out")
    commit = lab.commit({"mine.txt": "mine", ".env": "KEY=1", "mine.txt.orig": ""})
    lab.git("reset", "-q", "--hard", "HEAD^")
    client.force_login(bridge.owner)
    route = f"/api/v1/cards/{bridge.card('a').pk}"
    client.post(f"{route}/claim", "", content_type="application/json")
    client.post(f"{route}/report", {"commit": commit, "summary": "By hand."}, content_type="application/json")
    assert bridge.settle() == "completed"
    assert bridge.landed() == {"mine.txt": "mine"}
    assert "out (a link that leads out of the repository)" in bridge.attempt(1).notes
