"""What a checkout gets from the user's folder, and where its commands run."""

import pytest
from pydantic import ValidationError

from runs.attempt.settings import CheckoutSettings
from tests.support.lab import LOWER

slow = pytest.mark.slow


@pytest.mark.parametrize("path", [".", "./", "*", "**", "../.env", ".git/config", "~/.npmrc"])
def test_only_a_part_of_the_checkout_can_be_copied_or_cached(path):
    for keys in ({"copy_paths": [path]}, {"setup_cache": {"key_paths": ["lock"], "paths": [path]}}):
        with pytest.raises(ValidationError, match=r"from .* root"):
            CheckoutSettings.model_validate(keys)


@slow
def test_each_use_has_fresh_copies_before_setup(lab, checkouts):
    lab.commit({".env.example": "tracked\n"})
    lab.write({".env": "a\n", ".env.local": "b\n", "app/[id]/key": "c\n", "data/deep/rows": "d\n"})
    keys = {"copy_paths": [".env*", "app/[id]/key", "data/"], "setup": "cat .env .env.local app/*/key data/*/* > seen"}
    for _ in range(2):
        said = checkouts.output("cat seen; echo x | tee .env data/deep/more > data/deep/rows", **keys)
        assert said.split() == ["a", "b", "c", "d"]
    assert (lab.repo / ".env").read_text() == "a\n"
    assert checkouts.warnings == []


@slow
def test_a_missing_file_is_named(lab, checkouts):
    assert checkouts.output("ls -A | grep -c env; true", copy_paths=[".env"]) == "0"
    assert f"{lab.repo}/.env doesn't exist on this machine" in checkouts.warnings[0]


@slow
@pytest.mark.parametrize(
    ("path", "said"),
    [("value.txt", "git tracks"), ("data", "held-out"), ("data/held/rows", "held-out"), (".pawl", "Pawl's own")],
)
def test_some_files_are_never_copied(lab, checkouts, path, said):
    lab.write({"data/held/rows": "1\n"})
    workspace = checkouts.open(copy_paths=[path], held_out=[lab.repo / "data/held"])
    assert said in workspace.set_up()
    assert not (workspace.checkout.path / "data").exists()


@slow
def test_a_copied_file_and_its_secrets_are_never_part_of_a_change(lab):
    lab.commit({".gitignore": ".env\n"})
    lab.write({".env": 'export API_KEY="sk-0123456789" # mine\nDB=postgres://me:hunter2hunter2@db/x\n'})
    agent = f"{LOWER}; cat .env; if test {{iter}} = 1; then cp .env notes; else echo >> .env; git add -f .env; fi"
    lab.experiment(agent, n=2, copy_paths=[".env"], gate={"command": "grep API_KEY .env"})
    lab.run()
    assert lab.outcomes() == ["denied", "merged"]
    assert lab.kept_paths() == ["value.txt"]
    stored = b"".join(path.read_bytes() for path in lab.folder.rglob("*") if path.is_file())
    assert b"0123456789" not in stored
    assert b"hunter2" not in stored


@slow
@pytest.mark.parametrize("workdir", ["missing", "value.txt", "outside"])
def test_a_workdir_that_is_no_folder_of_the_commit_is_named(lab, checkouts, workdir):
    (lab.repo / "outside").symlink_to(lab.out)
    lab.git("add", "outside")
    lab.git("commit", "-m", "link")
    assert f'workdir is "{workdir}", but this commit has no such folder' in checkouts.open(workdir=workdir).set_up()


@slow
def test_an_agent_that_deletes_the_workdir_fails_only_its_own_attempt(lab):
    lab.commit({"api/value": "100\n", "api/score.sh": "cat value\n"})
    agent = "if test {iter} = 1; then mv ../api ../gone; else echo 1 > value; fi"
    lab.experiment(agent, n=2, workdir="api", teardown={"command": "true"})
    first, second = lab.run()
    assert first["outcome"] in ("invalid", "denied")
    assert second["outcome"] == "merged"


def test_a_command_that_fails_for_a_pasted_no_break_space_says_so(checkouts):
    assert "no-break space" in checkouts.open(setup="test\N{NO-BREAK SPACE}-d .").set_up()
