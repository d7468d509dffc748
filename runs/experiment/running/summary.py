"""A few words on what an iteration tried, for later prompts and for people."""

from collections.abc import Callable
from pathlib import Path

from runs.attempt.scripts import PromptedCommand, Script
from runs.attempt.workspace import Workspace
from runs.errors import InterruptError
from runs.experiment.records.state import Record
from runs.experiment.settings.config import Config
from runs.files.text import excerpt, fenced

_PROMPT = """\
A coding agent made the change below to improve a score. In one or two sentences, say what it changed and why \
that did or didn't help. Reply with those sentences alone.

Outcome: {outcome} ({notes})

The change:

{diff}

The agent's last words:

{words}
"""


def summarize(
    config: Config, workspace: Workspace, logs: Path, record: Record, last_message: str, warn: Callable[[str], None]
) -> str:
    """Never changes an outcome: if the summarizer fails, the agent's own words stand."""
    if not config.summarize.enabled:
        return ""
    if not (config.summarize.command and record.diff_lines and record.counts):
        return last_message
    diff = fenced(excerpt(logs / "changes.diff", 30_000), "diff")
    prompt = _PROMPT.format(outcome=record.outcome, notes=record.notes, diff=diff, words=fenced(last_message))
    script = Script(config.summarize.command, config.summarize.timeout)
    env = config.agent.environment()
    prompted = PromptedCommand(
        script, prompt, config.summarize.stdin == "prompt", record.iter, env, homes=config.agent.program.homes(env)
    )
    try:
        result = workspace.run_prompted("summarize", prompted)
    except InterruptError:
        return last_message
    if not result.ok:
        warn(result.failure_message("the summarizer"))
        return last_message
    return excerpt(result.stdout, 2000).strip() or last_message
