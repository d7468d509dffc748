"""What `pawl init` does: propose the project file, and make an experiment's folder."""

from pathlib import Path
from typing import Annotated, Any

import typer

from control import spool
from control.cli.arguments import warn
from runs.agents.programs import PROGRAMS
from runs.agents.settings import installed
from runs.attempt.settings import PROJECT_FILE
from runs.experiment.records.folder import Folder
from runs.experiment.settings import scaffold
from runs.files.text import printable, table
from runs.git.command import Git
from runs.process import sandbox
from runs.project.detection import ProjectProposal, propose
from runs.project.file import project_text, read_project, write_project

OptionalName = Annotated[str | None, typer.Argument(metavar="[NAME]", help="A new experiment's name.")]


def make_project_file(root: Path) -> None:
    """Write the proposed project file, unless there is one, and say what comes next."""
    if project_text(root) is None:
        proposal = propose(root)
        _write(root, proposal)
        _print_agents(has_sandbox="roles" in proposal.keys)
    else:
        project = read_project(root)
        print(f"{root / PROJECT_FILE} exists already, and is left as it is. It is valid.")
        _print_commands(project)
    _print_steps(
        f"Look over {PROJECT_FILE}, and commit it",
        "pawl init NAME for an experiment, or pawl mission run FILE for a mission",
    )


def make_experiment(folder: Folder) -> None:
    """Make the experiment's folder. A repository that has no project file gets one, if its tools are known."""
    scaffold.require_free(folder)
    if project_text(folder.root) is None:
        proposal = propose(folder.root)
        if proposal.tools:
            _write(folder.root, proposal)
        else:
            _print_notes(proposal)
    project = read_project(folder.root)
    preset = next(iter(_installed_presets()), None)
    texts = scaffold.starter(folder.name, preset=preset, sandbox=not sandbox.unavailable_reason(), project=project)
    scaffold.create(folder, *texts)
    spool.note(folder, "created")
    print(f"Made {folder.path}.")
    worker = project.get("roles", {}).get("worker", {})
    inherits_agent = bool(worker.get("preset") or worker.get("command"))
    if inherits_agent:
        print(f"The agent is the worker of {PROJECT_FILE}: {printable(worker.get('preset') or worker['command'])}.")
    _print_agents(has_sandbox=worker.get("sandbox", False) if inherits_agent else True)
    to_name = "the scorer, the gate and the agent"
    if project:
        to_name = "the scorer" if inherits_agent else "the scorer and the agent"
    _print_steps(
        f"Name {to_name} in {folder.relative}/config.toml",
        f"Write the agent's instructions in {folder.relative}/program.md",
        f"pawl check {folder.name}",
        f"pawl run {folder.name}",
    )


def _write(root: Path, proposal: ProjectProposal) -> None:
    write_project(root, proposal.text)
    if proposal.tools:
        print(f"Found {', '.join(proposal.tools)}. Made {root / PROJECT_FILE}.")
    else:
        print(f"Found no project that Pawl knows. Made {root / PROJECT_FILE}: fill in its gate and its setup.")
    _print_commands(proposal.keys)
    _print_notes(proposal)
    if Git.at(root)("check-ignore", PROJECT_FILE, may_be_absent=True):
        warn(f"git ignores {PROJECT_FILE}, so your team won't get it. Add the line `!/.pawl` to .gitignore.")


def _print_commands(project: dict[str, Any]) -> None:
    if rows := table({f"  {key}": project.get(key, "") for key in ("workdir", "setup", "gate")}):
        print(printable(rows))


def _print_notes(proposal: ProjectProposal) -> None:
    for note in proposal.notes:
        warn(note)


def _installed_presets() -> list[str]:
    return [preset for preset, path in installed().items() if path]


def _print_agents(*, has_sandbox: bool = True) -> None:
    print(f"Agent programs installed: {', '.join(_installed_presets()) or 'none of ' + ', '.join(PROGRAMS)}.")
    if why_not := sandbox.unavailable_reason():
        print(f"The sandbox is off: {why_not}.")
    elif has_sandbox:
        print("The sandbox is on.")
    else:
        print(f"The sandbox is off until [roles.worker] in {PROJECT_FILE} has sandbox = true.")


def _print_steps(*steps: str) -> None:
    print("Next:")
    for number, step in enumerate(steps, start=1):
        print(f"  {number}. {step}")
