"""Resuming an agent's conversation or, where that fails, starting afresh once."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from runs.agents.conversation import AgentStart, CannotResumeError, Conversation
from runs.agents.failures import is_the_agents_own
from runs.agents.settings import AgentSettings
from runs.attempt.agent import AgentRun, Allowance, words_to_resume
from runs.attempt.back_off import was_paid
from runs.attempt.workspace import Workspace
from runs.files.text import excerpt

# The new names of a failed try's files.
_SET_ASIDE = {"agent.stdout": "resume.stdout", "agent.stderr": "resume.stderr", "prompt.md": "resume-prompt.md"}


@dataclass(frozen=True)
class Resumption:
    """A wish to resume a conversation, for `Producer.run_agent`.

    The conversation is `AgentNote.conversation` of an earlier run. It is forked, and so left as it was. opencode can
    do that only in the checkout that it had, which `Pool.take` can be asked to prefer.
    """

    conversation: Conversation
    prompt: str  # only what is new. It should name the current folder, which may be another one now
    tell: Callable[[str], None] = lambda words: None  # is given `AgentStart.words` as each try begins
    obstacle: str = ""  # the caller's own reason not to try, in words that follow "because"


def resume_or_start_afresh(
    run_once: Callable[[str, Allowance, AgentStart], AgentRun],
    workspace: Workspace,
    agent: AgentSettings,
    resumption: Resumption,
    whole_prompt: str,
    allowance: Allowance,
) -> AgentRun:
    """Resume the conversation. If that can't be done, or fails, run the whole prompt on the rest of the allowance.

    The result's `start` tells which happened, and why. Its `spend` is that of both tries.
    """

    def begin(prompt: str, allowed: Allowance, start: AgentStart) -> AgentRun:
        resumption.tell(start.words)
        return run_once(prompt, allowed, start)

    if obstacle := resumption.obstacle or _obstacle(workspace, agent, resumption.conversation):
        return begin(whole_prompt, allowance, AgentStart(why_afresh=obstacle))
    began = time.monotonic()
    tried = begin(resumption.prompt, allowance, AgentStart(resumed=resumption.conversation))
    failure = why_it_failed(tried)
    paced = tried.result.command.stop_policy.delay.stood_still  # which is not on the agent's time
    seconds_left = allowance.seconds - (time.monotonic() - began - paced)
    if not failure or seconds_left <= 0 or allowance.caps.reached(tried.spend.charged):
        return tried
    for name, new_name in _SET_ASIDE.items():
        with suppress(FileNotFoundError):
            (workspace.logs / name).replace(workspace.logs / new_name)
    rest = replace(allowance, seconds=seconds_left, caps=allowance.caps.less(tried.spend.charged))
    spent = tried.spend if was_paid(tried.spend) or tried.spend.usage_is_partial else None
    return begin(whole_prompt, rest, AgentStart(why_afresh=workspace.secrets.redact(failure), failed_try=spent))


def why_it_failed(run: AgentRun) -> str:
    """Why a resumed run should be followed by a fresh one. Empty if a fresh one would have fared no better."""
    if run.fault or run.result.disk_was_full:
        return ""
    if not run.result.ok and is_the_agents_own(f"{run.refusal} {run.problem}"):
        return "its conversation had grown too long"
    if run.has_spoken:
        return ""
    stderr = excerpt(run.result.stderr, 800, from_end=True)
    words = " ".join((run.problem or stderr.strip().rpartition("\n")[2]).split())[:300].rstrip(".")
    ending = f"resuming failed: the program {run.result.ending} before the model replied"
    return f"{ending} ({words})" if words else ending


def _obstacle(workspace: Workspace, agent: AgentSettings, conversation: Conversation) -> str:
    try:
        words_to_resume(agent, conversation, workspace.cwd)
    except CannotResumeError as error:
        return str(error)
    return ""
