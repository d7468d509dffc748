"""A mission whose worker is Claude Code and whose auditor is Codex."""

from tests.support.missions import definition, says
from tests.support.models import Say, Shell


def test_claude_code_works_and_codex_audits_without_writing(lab, models, connect):
    worker, auditor = connect("claude"), connect("codex")
    models.script(worker, Shell(f"echo 99 > value.txt; {says(result='phase_complete')}"), Say("Done."))
    models.script(worker, Shell("echo 98 > value.txt"), Say('{"result": "phase_complete"}'), when="One lower, please.")
    models.script(auditor, Shell("touch $OUT/wrote"), Say('{"verdict": "RETRY", "feedback": "One lower, please."}'))
    models.script(auditor, Say('It is right.\n{"verdict": "DONE"}'), when="+98")
    roles = {"worker": {"preset": "claude", "sandbox": True}, "auditor": {"preset": "codex"}}
    (lab.base / "mission.toml").write_text(definition(None, roles=roles))
    printed = lab.pawl("mission", "run", "../mission.toml").stdout
    assert lab.git("show", "pawl/mission-1:value.txt") == "98"
    assert "inferred" not in printed
    assert not (lab.out / "wrote").exists()
    assert f"{models.billed().input + models.billed().output:,} tokens" in printed
