"""The rules of tiers, as tables."""

import pytest

from control.captain.like_failures import fingerprint
from control.captain.tiers import CardTiers, Shortfall
from control.models.progress import Progress
from runs.card.records.packet import End
from runs.card.settings.definition import parse_definition
from runs.errors import ConfigError
from runs.project.file import parse_project
from runs.project.inheritance import Inheritance
from tests.support.missions import card, definition

THREE = ["cheap", "mid", "strong"]


def tiers_of(worker, auditor=None, **keys):
    text = definition({"tiers": worker}, auditor=auditor and {"tiers": auditor}, **keys)
    return CardTiers(parse_definition(text, "m.toml"), Progress())


ALIKE = [
    ("1 failed in 0.31s", "1 failed in 12.04s"),
    ("took 950 ms", "took 1m 2.5s"),
    ("took 1.2 seconds at 2026-03-01T10:00:01Z", "took 3 seconds at 2026-03-02T09:15:44Z"),
    ("no file /tmp/tmpab12_x/out", "no file /tmp/tmp9zq/out"),
    ("see /tmp/run-4312.log", "see /tmp/run-88.log"),
    ("see /tmp/pytest-of-me/pytest-3/test_a0/out.txt", "see /tmp/pytest-of-me/pytest-41/test_a0/out.txt"),
    ("/home/me/.pawl/pool/1/src/a.py:12: boom", "/home/me/.pawl/pool/2/src/a.py:19: boom"),
    ('File "a.py", line 3, in f', 'File "a.py", line 30, in f'),
    ("<Row object at 0x7f3a2c1b0d90>", "<Row object at 0x55e0aa01>"),
    ("127.0.0.1:20010 refused, pid 71", "127.0.0.1:20020 refused, pid 9"),
    ("bad object 3fa9c01", "bad object 77e0b1d9c2"),
    ("job 0e8f3a52-1111-4222-8333-123456789012 died", "job 9a1b2c3d-aaaa-4bbb-8ccc-ddddeeeeffff died"),
    ("\x1b[31mIt  is wrong\x1b[0m\r\n", "it is wrong"),
    ("exited 1:\n…ne 41 of the log\nboom", "exited 1:\n…1 of the log\nboom"),
    ("===== 1 failed in 9s =====", "==== 1 failed in 10s ===="),
    ("FAILED t.py::a - assert 1\nFAILED t.py::b\n3 passed", "FAILED t.py::b\nFAILED t.py::a - assert 2\n4 passed"),
    ("--- FAIL: TestSum (0.00s)\n got 1", "--- FAIL: TestSum (0.10s)\n got 2"),
    ("test sums::a ... FAILED\nleft: 1", "test sums::a ... FAILED\nleft: 2"),
    ("FAIL: test_a (t.Sums.test_a)\n1 != 3", "FAIL: test_a (t.Sums.test_a)\n2 != 3"),
    ("not ok 2 - sums\n got: 1", "not ok 3 - sums\n got: 2"),
    ("  ✕ sums (3 ms)\n got 1", "  ✕ sums (12 ms)\n got 2"),
]
UNLIKE = [
    ("expected 3, got 1", "expected 3, got 2"),
    ("failure 1", "failure 2"),
    ("code 12345678", "code 12345679"),
    ("2 missing", "3 missing"),
    ("the gate exited 1", "the gate exited 2"),
    ("FAILED t.py::a", "FAILED t.py::b"),
    ("FAILED t.py::a[1]", "FAILED t.py::a[2]"),
    ("FAILED t.py::a\nFAILED t.py::b", "FAILED t.py::a"),
    ("FAIL: the header is missing", "FAIL: the footer is missing"),
    ("/tmp/x/pool/1/a.py is wrong", "/tmp/x/pool/1/b.py is wrong"),
    ("GET /api/v1/users gave 500", "GET /api/v1/orders gave 500"),
    ("src/a/util.py is wrong", "src/b/util.py is wrong"),
    ("Add a test for empty input.", "Rename the flag."),
]


def test_like_failures_differ_only_in_accidents():
    assert [pair for pair in ALIKE if fingerprint("red", pair[0]) != fingerprint("red", pair[1])] == []


def test_different_failures_are_not_alike():
    assert [pair for pair in UNLIKE if fingerprint("red", pair[0]) == fingerprint("red", pair[1])] == []
    assert fingerprint("red", "the same words") != fingerprint("retry", "the same words")


@pytest.mark.parametrize(
    ("ladder", "findings", "after_each"),
    [
        (THREE, "abc", "cheap cheap mid"),
        (THREE, "aa", "cheap mid"),
        (THREE, "aaaaaa", "cheap mid mid strong strong strong"),
        (THREE, "abcdef", "cheap cheap mid mid mid strong"),
        (["strong"], "aaaa", "strong strong strong strong"),
    ],
)
def test_a_worker_moves_up_after_its_attempts_or_two_like_failures(ladder, findings, after_each):
    tiers = tiers_of(ladder)
    reached = []
    for finding in findings:
        tiers.progress.charged += 1
        tiers.after_charge([Shortfall("worker", finding)])
        reached.append(tiers.of("worker"))
    assert reached == after_each.split()


@pytest.mark.parametrize(
    ("rounds", "tier"),
    [
        ([[{}], [{"finding": "other"}], [{}]], "mid"),
        ([[{"lane": "x"}, {"lane": "y"}]], "cheap"),
        ([[{"lane": "x"}], [{"lane": "y"}]], "cheap"),
        ([[{"lane": "x"}, {"lane": "y"}]] * 2, "mid"),
        ([[{"end": End.GATE_RED}], [{"end": End.RETRY}]], "cheap"),
        ([[{"end": End.CONFLICT}]] * 2, "cheap"),
    ],
)
def test_like_failures_are_of_one_lane_and_one_kind(rounds, tier):
    tiers = tiers_of(THREE, limits={"max_attempts": 9})
    for lanes in rounds:
        tiers.after_charge([Shortfall(**{"role": "worker", "finding": "same", **keys}) for keys in lanes])
    assert tiers.of("worker") == tier


@pytest.mark.parametrize(
    ("worker", "auditor", "worked", "audits_on", "next_up"),
    [
        (THREE, THREE, ["cheap"], "cheap", "mid"),
        (THREE, THREE, ["cheap", "mid"], "mid", "strong"),
        (THREE, ["cheap"], ["strong", "cheap"], "strong", ""),
        (THREE, ["strong"], ["cheap"], "strong", ""),
        (THREE, ["cheap", "strong"], ["mid"], "strong", ""),
        (["cheap", "strong"], ["strong", "best"], ["strong"], "strong", "best"),
        (["cheap", "strong"], ["cheap", "other"], ["strong"], "strong", ""),
        (["cheap", "strong"], ["mid", "strong"], ["cheap"], "mid", "strong"),
        (["strong"], ["cheap", "strong"], ["strong"], "strong", ""),
        (THREE, ["unrelated"], ["strong"], "unrelated", ""),
    ],
)
def test_an_auditor_is_never_on_a_weaker_tier_than_the_work(worker, auditor, worked, audits_on, next_up):
    tiers = tiers_of(worker, auditor)
    for tier in worked:
        tiers.note_work(tier)
    assert tiers.of("auditor") == audits_on
    assert tiers.next_up("auditor") == next_up


def test_a_screener_neither_follows_the_work_nor_orders_the_tiers():
    tiers = tiers_of(THREE, THREE, roles={"screener": {"tiers": ["mid", "cheap"]}})
    tiers.note_work("strong")
    assert tiers.of("screener") == "mid"


def test_the_findings_that_go_along_are_bounded():
    tiers = tiers_of(THREE, limits={"max_attempts": 50})
    for number in range(50):
        assert tiers.briefing("worker") == {}
        tiers.progress.charged += 1
        tiers.after_charge([Shortfall("worker", f"finding {number} {'x ' * 2000} the end")])
    (section,) = tiers.briefing("worker").values()
    assert "finding 49" in section
    assert "the end" in section
    assert len(section) < 20_000
    assert tiers.briefing("auditor") == {}


def test_ladders_that_contradict_each_other_are_refused():
    with pytest.raises(ConfigError, match=r"roles.worker.tiers has a before b, roles.auditor.tiers has b before a"):
        tiers_of(["a", "b"], ["b", "a"])
    with pytest.raises(ConfigError, match=r"roles.third.tiers has c before a"):
        tiers_of(["a", "b"], ["b", "c"], roles={"third": {"tiers": ["c", "a"]}}, cards=[card("a", roles=["third"])])
    with pytest.raises(ConfigError, match=r"project.toml.*disagree"):
        parse_project('roles.worker.tiers = ["a", "b"]\nroles.auditor.tiers = ["b", "a"]', "project.toml")


@pytest.mark.parametrize(
    ("inherited", "own", "ladder"),
    [
        ({"tiers": THREE}, {"sandbox": True}, THREE),
        ({"tiers": THREE}, {"tiers": ["mid"]}, ["mid"]),
        ({"tiers": THREE}, {"tier": "mid"}, ["mid"]),
        ({"tiers": THREE}, {"preset": "claude"}, []),
        ({"tiers": THREE}, {"command": "true"}, []),
        ({"tier": "mid"}, {"tiers": THREE}, THREE),
        ({"preset": "claude", "model": "opus"}, {"tiers": THREE}, THREE),
    ],
)
def test_a_missions_own_agent_replaces_the_projects(inherited, own, ladder):
    mission = parse_definition(definition(own), "m.toml", Inheritance({"roles": {"worker": inherited}}))
    assert mission.roles["worker"].ladder == ladder
