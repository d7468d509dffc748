"""The short forms, the Check button and the correction of a gate, in a real browser."""

import tomllib

import pytest
from playwright.sync_api import expect

from tests.support.lab import LOWER
from tests.support.missions import definition, until

WORKER = f"[roles.worker]\ncommand = '{LOWER}'\nstdin = 'prompt'\n"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.mark.slow
def test_from_a_proposal_through_a_live_check_to_an_experiment(lab, serve, page, look):
    lab.commit({"Makefile": "test:\n\ttest -s value.txt\n"})
    page.goto(serve().link + "?next=/experiments/new/")
    expect(page.locator("#project-file")).to_contain_text("Detected: make")
    expect(page.locator("#id_gate")).to_have_attribute("placeholder", "make test")
    expect(page.locator("#id_gate")).to_be_hidden()
    page.get_by_label("Goal").fill("Lower the value")
    page.get_by_label("Scorer", exact=True).fill("bash score.sh")
    proposal = f"setup = 'echo installing; {until('go')}'\ngate = 'grep -x [0-9]* value.txt'\n{WORKER}"
    page.get_by_label(".pawl/project.toml").fill(proposal)
    page.get_by_label("Goal").focus()
    expect(page.locator("#id_gate")).to_have_attribute("placeholder", "grep -x [0-9]* value.txt")
    expect(page.locator("#id_sandbox option:checked")).to_have_text("Inherited: no")

    button(page, "Check").click()
    expect(page.locator("#check-output")).to_contain_text("installing")
    expect(page.locator("#check-step")).to_have_text("Untouched code: Setup")
    look()
    button(page, "Stop the check").click()
    expect(page.locator("#check-status")).to_contain_text("The check was stopped")
    (lab.out / "go").touch()
    button(page, "Check").click()
    expect(page.locator("#check-status")).to_contain_text("Ready to start")
    expect(page.locator("#check-status")).to_contain_text("The baseline scores 100")
    assert not (lab.repo / ".pawl").exists()
    expect(page.locator("#check-outdated")).to_be_hidden()
    page.get_by_label("Scorer", exact=True).fill("bash ./score.sh")
    expect(page.locator("#check-outdated")).to_be_visible()

    button(page, "Create experiment").click()
    expect(page.locator("h1")).to_contain_text("lower-the-value")
    assert (lab.repo / ".pawl/project.toml").read_text() == proposal
    assert "gate" not in tomllib.loads((lab.repo / ".pawl/lower-the-value/config.toml").read_text())
    button(page, "Check").click()
    expect(page.locator("#check-status")).to_contain_text("The baseline scores 100")
    expect(page.locator("h1 .badge")).to_have_text("new")


@pytest.mark.slow
def test_choosing_another_repository_shows_its_file_and_keeps_what_was_typed(lab, serve, page, look):
    server = serve()
    lab.git("clone", "-q", ".", "../second")
    lab.repo = lab.base / "second"
    lab.commit({".pawl/project.toml": f"gate = 'make check'\ntests_first = true\n{WORKER}"})
    second = server.post("projects", {"path": str(lab.repo)})["id"]
    page.goto(server.link + "?next=/missions/new/")
    expect(page.get_by_label(".pawl/project.toml")).to_be_visible()
    page.get_by_label("Goal").fill("Add CSV.")
    page.locator("#fold-evidence summary").click()
    page.get_by_label("Teardown").fill("make clean")

    page.get_by_label("Repository").select_option(str(second))

    expect(page.locator("#project-file")).to_contain_text("gate: make check")
    expect(page.locator("#id_worker_command")).to_be_hidden()
    expect(page.get_by_label("Goal")).to_have_value("Add CSV.")
    expect(page.get_by_label("Teardown")).to_have_value("make clean")
    expect(page.locator("#id_tests_first option:checked")).to_have_text("Inherited: yes")
    look()


@pytest.mark.slow
def test_a_gate_that_cannot_run_is_corrected_from_its_question(serve, page, look):
    server = serve()
    server.post("missions", {"project_id": 1, "definition": definition(gate=".venv/bin/pytest", canary=True)}, code=201)
    page.goto(server.link + "?next=/missions/1/")

    page.get_by_role("link", name="Correct the gate or setup").click()
    expect(page.get_by_label("Gate optional")).to_have_value(".venv/bin/pytest")
    look()
    page.get_by_label("Gate optional").fill("test -e a.txt")
    button(page, "Save").click()

    expect(page.locator("h1 .badge")).to_have_text("completed")
