"""Starting an agent behind the proxy that paces it, or with none."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from runs.agents import addresses
from runs.agents.addresses.base import FixedAddressError
from runs.agents.failures import Fault
from runs.agents.settings import AgentSettings
from runs.attempt.pacing.delay import PacingDelay
from runs.attempt.pacing.settings import Pacing
from runs.attempt.pacing.tickets import Tickets
from runs.attempt.pacing.wire import wanting_a_pacer
from runs.attempt.scripts import PromptedCommand
from runs.attempt.waiting import note_of_waiting
from runs.attempt.workspace import Workspace
from runs.errors import ConfigError, InterruptError
from runs.process.shell import CommandResult


class AgentLaunch:
    """One run of an agent whose requests have no limit."""

    def __init__(self, agent: AgentSettings) -> None:
        self.agent = agent  # from which to make the command line

    def run(self, workspace: Workspace, prompted: PromptedCommand) -> CommandResult:
        return workspace.run_prompted("agent", prompted)

    def fault(self, result: CommandResult, told: Fault | None) -> Fault | None:
        """What the run ended on, given the fault that its program told of."""
        return told


class PacedLaunch(AgentLaunch):
    """One run of an agent whose requests go through a proxy, which lives for just that long."""

    def __init__(self, agent: AgentSettings, pacing: Pacing, folder: Path) -> None:
        from runs.attempt.pacing.proxy import PacingProxy  # its libraries would slow the start of every runner

        env = agent.environment()
        self._tickets = Tickets(pacing)
        self._delay = PacingDelay(pacing, self._tickets)
        self._proxy = PacingProxy(self._tickets, env)
        with _refusing(f"The route {pacing.route}"):
            diversion = addresses.divert(agent, folder, self._proxy.stand_in_for)
        self._patience = diversion.patience
        self._env = {**_direct_to_loopback(env), **diversion.env}
        super().__init__(agent.model_copy(update={"args": [*agent.args, *diversion.args]}))

    def run(self, workspace: Workspace, prompted: PromptedCommand) -> CommandResult:
        policy = replace(prompted.stop_policy, delay=self._delay)
        with wanting_a_pacer(), self._proxy.serving(self._patience), closing(self._delay):
            result = super().run(workspace, replace(prompted, env={**prompted.env, **self._env}, stop_policy=policy))
        if self._tickets.are_revoked and not result.ok:
            raise InterruptError  # or its failure would be kept as its answer, for the attempt that takes its place
        if words := self._delay.summary(result):
            note_of_waiting(words)
        return result

    def fault(self, result: CommandResult, told: Fault | None) -> Fault | None:
        return self._delay.fault(result, told)


def prepare_launch(agent: AgentSettings, pacing: Pacing | None, folder: Path) -> AgentLaunch:
    """For an agent that is to run in `folder`. Raises ConfigError if it must be paced, and can't be."""
    return PacedLaunch(agent, pacing, folder) if pacing else AgentLaunch(agent)


def require_paceable(agent: AgentSettings, source: str, key: str) -> None:
    """Refuse an agent that no machine could pace. `key` is the limit that asks for it."""
    with _refusing(source, key):
        addresses.require_divertible(agent)


@contextmanager
def _refusing(source: str, key: str = "") -> Iterator[None]:
    try:
        yield
    except FixedAddressError as error:
        message = f"the agent's requests can't be paced: {error}. Or remove requests_per_minute and requests_at_once."
        raise ConfigError(message, key, source=source) from None


def _direct_to_loopback(env: Mapping[str, str]) -> dict[str, str]:
    """An outbound proxy couldn't reach this one, and must not learn its address."""
    spared = env.get("no_proxy") or env.get("NO_PROXY", "")
    if spared != "*":
        spared = ",".join(filter(None, (spared, "127.0.0.1")))
    return {"no_proxy": spared, "NO_PROXY": spared}
