"""Asking the route desk for an experiment's routes, and refusing one that the experiment couldn't work with.

The desk is a short-lived process of the control plane. So a runner needs neither Django nor a running server.
"""

import subprocess
import sys
from contextlib import suppress

from runs.errors import ConfigError, PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.records.routes import DeskReply, DeskRequest, RouteTerms, RouteUsed, RouteWanted
from runs.experiment.settings.config import Config

_DESK = (sys.executable, "-P", "-m", "control.cli.route_desk")
_PATIENCE = 120  # seconds


def ask_desk(
    folder: Folder, config: Config, *, wanted: RouteWanted | None = None, used: RouteUsed | None = None
) -> DeskReply:
    """Put one request to the desk. Raises PawlError if it gives no reply, as when the database is away."""
    request = DeskRequest(
        root=folder.root, name=folder.name, flavor=folder.flavor, agent=config.agent, wanted=wanted, used=used
    )
    cause = f"no answer within {_PATIENCE} seconds"
    with suppress(subprocess.TimeoutExpired):
        ended = subprocess.run(
            _DESK,
            input=request.model_dump_json(),
            capture_output=True,
            encoding="utf-8",
            timeout=_PATIENCE,
            start_new_session=True,  # Ctrl-C is for the runner
        )
        if ended.returncode == 0:
            return DeskReply.model_validate_json(ended.stdout)
        cause = ended.stderr.strip().rpartition("\n")[2]
    raise PawlError(f"the routes can't be read: {cause}")


def require_routes(folder: Folder, config: Config) -> list[RouteTerms]:
    """The routes of the experiment's tiers. Each tier must have one, and each must be fit."""
    routes = ask_desk(folder, config).routes
    for tier in config.agent.ladder:
        if not any(terms.tier == tier for terms in routes):
            message = f"no route has the tier {tier}. Add one on the Fleet page, or correct the name."
            raise ConfigError(message, _key(config), source=folder.config)
    for terms in routes:
        require_fit(folder, config, terms)
    return routes


def require_fit(folder: Folder, config: Config, terms: RouteTerms) -> None:
    """Refuse a route that this machine can't run, that the budget can't see, or whose code would run unconfined."""
    if terms.agent.sandbox and not config.agent.sandbox:
        message = f"the route {terms.route} is sandboxed. Add sandbox = true, so that the gate and the scorer are too."
        raise ConfigError(message, _key(config), source=folder.config)
    try:
        terms.agent.require_metered(config.budget.whole & config.budget.each, folder.config, "budget")
        terms.agent.require_runnable(folder.root, folder.config, "agent")
    except ConfigError as error:
        raise ConfigError(f"on the route {terms.route}, {error.cause}", _key(config), source=folder.config) from None


def _key(config: Config) -> str:
    return "agent.tier" if config.agent.tier else "agent.tiers"
