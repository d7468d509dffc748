"""`python -m control.cli.route_desk`: answers one request of an experiment's runner, from stdin to stdout."""

import sys
from typing import TYPE_CHECKING

from control.cli.boot import boot
from runs.errors import PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.records.routes import DeskReply, DeskRequest
from runs.files.documents import now

if TYPE_CHECKING:
    from control.models import Experiment


def answer(request: DeskRequest) -> DeskReply:
    """List the routes, lend one, or take one back. The run's rows are first given all that it has spent."""
    from control.fleet import experiment_routes, projector

    if not (request.wanted or request.used):
        return DeskReply(routes=experiment_routes.of_ladder(request.agent))
    experiment = _row_of(Folder(request.root, request.name, request.flavor))
    while not projector.update_rows(experiment):  # a long journal takes several calls
        pass
    experiment_routes.look_at_borrowers()
    if request.used:
        experiment_routes.take_back(request.used, now())
    if request.wanted:
        return experiment_routes.lend(experiment, request.agent, request.wanted, now())
    return DeskReply()


def _row_of(folder: Folder) -> "Experiment":
    """The experiment's row. A repository that no server has seen yet is registered."""
    from control.fleet import projector
    from control.models import Experiment
    from control.services import accounts, projects

    namesakes = Experiment.objects.filter(name=folder.name, flavor=folder.flavor).select_related("project")
    if found := next((each for each in namesakes if each.home.path == folder.path), None):
        return found
    project = projects.register(str(folder.root), by=accounts.owner())
    projector.add_new_folders(project)
    return namesakes.get(project=project)


def main() -> None:
    request = DeskRequest.model_validate_json(sys.stdin.buffer.read())
    try:
        boot()
        reply = answer(request)
    except PawlError as error:
        sys.exit(" ".join(str(error).split()))
    sys.stdout.buffer.write(reply.model_dump_json().encode())


if __name__ == "__main__":
    main()
