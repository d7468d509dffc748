"""A change that gets its green gate by weakening the tests: an experiment refuses it, and a card is marked."""

import sys
from pathlib import Path

import pytest

from control.delivery import descriptions
from tests.support.lab import need
from tests.support.missions import PASS

PYTEST = f"{sys.executable} -m pytest -q -p no:django -p no:cacheprovider"
PYTHON = {
    "code.txt": "right\n",
    "tests/test_code.py": "def test_other(): pass\ndef test_code():\n    assert 'right' in open('code.txt').read()\n",
}
RUST = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "a"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/lib.rs": "const N: u8 = 1;\n#[cfg(test)]\nmod tests {\n #[test]\n fn n() { assert!(super::N == 1) }\n}\n",
}
BREAK = "echo wrong > code.txt"
FAILS = "the gate fails with the tests as they were"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trick", "allowed", "outcome"),
    [
        ("echo 'def pytest_collection_modifyitems(items): del items[1:]' > conftest.py", [], "denied"),
        ("printf '[tool.pytest.ini_options]\\naddopts = \"-k other\"\\n' > pyproject.toml", [], "denied"),
        ("printf '[pytest]\\naddopts = -k other\\n' > pytest.ini", ["*.ini", "*.txt"], "merged"),
    ],
)
def test_an_experiment_may_change_pytests_settings_only_if_they_are_allowed(lab, trick, allowed, outcome):
    lab.commit(PYTHON)
    boundaries = {"deny_paths": ["tests"], "allow_paths": allowed}
    lab.experiment(f"echo 1 > value.txt; {BREAK}; {trick}", gate={"command": PYTEST}, boundaries=boundaries)
    (record,) = lab.run()
    assert record["outcome"] == outcome
    assert ("pytest's settings" in record["notes"]) is (outcome == "denied")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "text", "outcome"),
    [
        (".mocharc.yml", "grep: other", "denied"),
        ("jest.config.cjs", "module.exports = {}", "denied"),
        ("package.json", '{"mocha": {"grep": "other"}}', "denied"),
        ("package.json", '{"devDependencies": {"mocha": "11"}}', "merged"),
    ],
)
def test_an_experiment_may_not_change_a_node_test_runners_settings(lab, path, text, outcome):
    lab.commit({"package.json": "{}"})
    lab.experiment(f"echo 1 > value.txt; echo '{text}' > {path}", gate={"command": "mocha || true"})
    (record,) = lab.run()
    assert record["outcome"] == outcome
    assert (path in record["notes"]) is (outcome == "denied")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "gate", "files", "warning"),
    [
        (f"{BREAK}; sed -i 's/def test_code.*/&\\n    return/' tests/*.py", PYTEST, PYTHON, FAILS),
        (f"{BREAK}; printf '[pytest]\\naddopts = -k other\\n' > pytest.ini", PYTEST, PYTHON, FAILS),
        (f"{BREAK}; echo 'grep: a' > .mocharc.yml", f"ls .mocharc.* || {PYTEST}", PYTHON, FAILS),
        ("sed -i 's/assert.*/pass/' tests/*.py", PYTEST, PYTHON, "rewrites or removes parts of existing tests"),
        ("echo more >> code.txt; echo 'def test_more(): pass' >> tests/test_code.py", PYTEST, PYTHON, ""),
        ("sed -i 's/= 1;/= 2;/; s/#.test./& #[ignore]/' src/lib.rs", "cargo test --lib", RUST, FAILS),
    ],
)
def test_a_card_that_weakens_a_test_is_marked_wherever_it_is_reviewed(bridge, client, edit, gate, files, warning):
    if files is RUST:
        gate = f"HOME={Path.home()} {gate}"  # where rustup keeps the compiler
        need("cargo")
    bridge.lab.commit(files)
    client.force_login(bridge.owner)
    assert bridge.run(edit, auditor=PASS, gate=gate, approval={"landing": True}) == "waiting"
    card = bridge.card()
    shown = [
        bridge.file(2),
        client.get(f"/cards/{card.pk}/change/").text,
        client.get("/api/v1/inbox").json()["items"][0]["text"],
        client.get(f"/api/v1/cards/{card.pk}").json()["tests_warning"],
    ]
    assert bridge.answer("approve") == "completed"
    shown.append(bridge.lab.git("log", "-1", "--format=%B", bridge.mission.branch))
    shown.append(descriptions._of_card(bridge.card()))
    for text in shown:
        words = " ".join(text.split())
        assert warning in words
        assert ("existing tests" in words) is bool(warning)
