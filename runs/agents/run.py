"""One run of an agent in its workspace."""

from dataclasses import dataclass

from runs.agents.settings import AgentSettings
from runs.files.text import excerpt
from runs.process.shell import Result
from runs.workspace import Script, Workspace


@dataclass(frozen=True)
class AgentRun:
    result: Result
    last_message: str


def run_agent(workspace: Workspace, agent: AgentSettings, prompt: str, *, number: int, budget: float) -> AgentRun:
    script = Script(agent.command, budget)
    result = workspace.ask("agent", script, prompt, on_stdin=agent.stdin == "prompt", number=number, env=agent.env)
    last_paragraph = excerpt(result.stdout, 1000, from_end=True).strip().rpartition("\n\n")[2]
    return AgentRun(result, last_paragraph.strip())
