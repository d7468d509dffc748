"""What a test with several roles relies on."""

from tests.agents.programs import tokens_of
from tests.support.models import Say, Shell


def test_one_server_serves_two_programs_by_api_and_by_prompt(lab, models, connect):
    claude, codex = connect("claude"), connect("codex")
    models.script(claude, Shell("echo 99 > value.txt"), Say("Lowered it."))
    models.script(codex, Say("The default."))
    models.script(codex, Shell("echo $((6 * 7))"), lambda request: Say(request.results[0]), when="# Lower the value")
    models.script(codex, Say("For another prompt."), when="# Raise the value")

    lab.experiment(None, name="work", agent={"preset": "claude"})
    [worked] = lab.run()
    lab.experiment(None, name="look", agent={"preset": "codex"})
    [looked] = lab.run()

    assert (worked["summary"], tokens_of(worked)) == ("Lowered it.", models.billed(claude))
    assert '"output":"42' in looked["summary"]
    assert tokens_of(looked) == models.billed(codex)
