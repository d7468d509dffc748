"""The mission that mends an experiment's pull request.

An experiment keeps only what improves its score, so a reviewer's wish needs a card. The mission has the experiment's
checks, agent and budget, and its cards land on the experiment's branch.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import tomli_w
from django.db import transaction

from control.captain import applying, new_mission
from control.delivery.standing import target_of
from control.models import Experiment, Mission
from control.models.progress import MissionState
from runs.experiment.settings.as_mission import mission_keys
from runs.experiment.settings.config import load_config

_AUTHOR = "(pawl)"


@contextmanager
def locked_mending(experiment: Experiment) -> Iterator[Mission]:
    """Lock the experiment's mission. A new one is committed together with the cards that the caller adds."""
    if found := Mission.objects.filter(mends=experiment).first():
        with applying.locked(found.pk) as mission:
            yield mission
        return
    checked = new_mission.check(experiment.project, _definition(experiment), experiment.source.config)
    in_use = new_mission.branches_in_use(checked)
    with transaction.atomic(), applying.locked(new_mission.create(checked, _AUTHOR, in_use).pk) as mission:
        mission.mends = experiment
        mission.borrowed_branch = experiment.branch
        mission.store_state(MissionState())  # it needs no plan
        yield mission


def _definition(experiment: Experiment) -> str:
    keys = mission_keys(experiment.source, load_config(experiment.source), target_of(experiment))
    own = {
        "title": f"Mend the pull request of {experiment.name}",
        "goal": f"Answer the reviews and checks of {experiment.pull_request}, and keep what its changes have gained.",
        "base": experiment.branch,
        "pull_request": False,
    }
    return tomli_w.dumps(keys | own)
