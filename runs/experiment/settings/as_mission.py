"""An experiment's settings for a mission that carries its work on, which then needs no project file."""

from typing import Any

from runs.attempt.settings import CheckoutSettings
from runs.experiment.records.folder import Folder
from runs.experiment.settings.config import Config


def mission_keys(folder: Folder, config: Config, target: str) -> dict[str, Any]:
    """The experiment's checks, agent and budget, as a mission's TOML names them."""
    given = config.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    keys = {name: given[name] for name in (*CheckoutSettings.model_fields, "guards") if name in given}
    for name in ("gate", "setup", "teardown"):
        hook = getattr(config, name).model_dump(mode="json")
        keys |= {name: hook["command"], f"{name}_timeout": hook["timeout"]}
    return keys | {
        "target": target,
        "canary": config.canary,
        "protect": [*config.protect, *config.boundaries.deny_paths],
        "keep_paths": config.iteration.keep_paths,
        "limits": given.get("budget", {}),
        "roles": {"worker": given["agent"] | {"workdir_var": config.workspace_config(folder).workdir_var}},
    }
