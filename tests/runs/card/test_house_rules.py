"""The repository's own rules, for the roles that only read."""

import re

import pytest

from runs.card.running.house_rules import rules_text
from runs.git.repository import Repository
from runs.git.tree_files import TreeFiles
from tests.support.missions import DONE, PASS, definition


@pytest.mark.parametrize(
    ("changed", "more"),
    [([], []), (["web/app/page.js"], ["web/GEMINI.md"]), (["webs/x"], [])],
)
def test_the_rules_are_those_of_the_root_and_of_the_changed_folders(lab, changed, more):
    (lab.repo / "CLAUDE.md").symlink_to("AGENTS.md")
    lab.git("add", "CLAUDE.md")
    files = {
        "AGENTS.md": "Follow @docs/style.md and ask @someone. Never @../outside.md",
        "docs/style.md": "Short lines. Back to @../AGENTS.md",
        ".claude/rules/tests.md": "Test it.",
        "web/GEMINI.md": "No frameworks.",
        "NOT_AGENTS.md": "No rule.",
    }
    text = rules_text(TreeFiles(Repository(lab.repo).git, lab.commit(files)), changed)
    shown = re.findall(r"^(\S+):$", text, re.M)
    assert sorted(shown) == [".claude/rules/tests.md", "AGENTS.md", "docs/style.md", *more]


def test_rules_that_do_not_fit_are_named(lab):
    commit = lab.commit({"AGENTS.md": "Be brief. " * 50_000, "GEMINI.md": "Be kind."})
    text = rules_text(TreeFiles(Repository(lab.repo).git, commit), [])
    assert len(text) < 70_000
    assert "no room here for all of AGENTS.md, GEMINI.md" in text


@pytest.mark.slow
def test_an_auditor_has_the_rules_in_force_and_all_of_a_long_diff(lab):
    lab.commit({"AGENTS.md": "Follow @style.md\n", "style.md": "Be strict.\n"})
    worker = f"rm AGENTS.md; echo Be lax. | tee style.md CLAUDE.md; seq 50000 > z.txt; {DONE}"
    copies = "cat > $OUT/prompt; cat *.md > $OUT/rules; cp $(grep -oP 'All of it is in \\K.*' $OUT/prompt) $OUT/diff"
    (lab.base / "mission.toml").write_text(definition(worker, auditor=f"{copies}; {PASS}"))

    lab.pawl("mission", "run", "../mission.toml")

    assert "style.md:\n\n```markdown\nBe strict.\n```" in (lab.out / "prompt").read_text()
    assert lab.noted("rules") == "Follow @style.md\nBe strict."
    assert lab.noted("diff").endswith("\n+50000")
    assert lab.git("show", "pawl/mission-1:style.md") == "Be lax."


@pytest.mark.slow
def test_rules_are_put_back_over_whatever_took_their_place_but_code_is_not(lab):
    lab.commit({"AGENTS.md": "See @value.txt @logo.png\n", "docs/CLAUDE.md": "Be kind.\n", "logo.png": b"\xff\x00"})
    worker = f"rm -r AGENTS.md docs; mkdir AGENTS.md; touch AGENTS.md/x docs; echo 1 > value.txt; {DONE}"
    auditor = f"cat AGENTS.md docs/CLAUDE.md value.txt > $OUT/seen; {PASS}"
    (lab.base / "mission.toml").write_text(definition(worker, auditor=auditor))

    lab.pawl("mission", "run", "../mission.toml")

    assert lab.noted("seen").splitlines() == ["See @value.txt @logo.png", "Be kind.", "1"]
