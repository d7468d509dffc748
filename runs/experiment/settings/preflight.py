"""Everything that can be refused before a run writes or spends anything."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from runs.agents.settings import AgentSettings
from runs.errors import ConfigError, ConflictError, PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.settings import inherited
from runs.experiment.settings.boundaries import Boundaries
from runs.experiment.settings.config import Config, load_config
from runs.experiment.settings.routes import require_routes
from runs.files import documents
from runs.files.text import join_truncated, read_text
from runs.git.commits import require_signing
from runs.git.contents import whole_files
from runs.git.repository import Repository
from runs.git.tree_files import TreeFiles
from runs.home import FLAVORS, pawl_home
from runs.project.inheritance import Inheritance
from runs.project.target import fetch_target, implied_target
from runs.toml_schema import parse_toml

MAX_PROGRAM_BYTES = 4_000_000


class UncommittedError(ConflictError):
    pass


@dataclass(frozen=True)
class Options:
    fresh: bool = False
    allow_dirty: bool = False
    target_commit: str = ""  # where the target is, if the caller has fetched it already
    only_retests: bool = False  # do the retests that were asked for, and start no agent
    began_on: str = ""  # the user's branch, for a run in a worker's clone, which has none checked out
    only_updates: bool = False  # do the updates that were asked for, and start no agent

    def given(self, config: Config) -> "Options":
        """Work that starts from a target doesn't depend on the user's folder, which may then be in any state."""
        return replace(self, allow_dirty=True) if config.target else self


@dataclass(frozen=True)
class RunContext:
    folder: Folder
    repository: Repository
    config: Config
    boundaries: Boundaries
    state: State  # a new one, not yet saved, for a first run
    tip: str
    warnings: list[str]
    inheritance: Inheritance = field(default_factory=Inheritance)  # what `config` took from the project file


def preflight(folder: Folder, options: Options) -> RunContext:
    warnings: list[str] = []
    repository = Repository(folder.root)
    tip = repository.tip(folder.branch)
    state = documents.load(folder.state, State)
    # A run that never got past its baseline has made no branch, so it starts over from the corrected code.
    has_begun = state is not None and bool(tip or state.iterations_completed or state.iter_in_progress)
    if has_begun and not options.fresh:
        inheritance = inherited.in_force(folder)
        warnings += inherited.changes_since(folder, inheritance)
    else:
        inheritance = inherited.from_project(folder)
    config = load_config(folder, warnings.append, inheritance)
    read_program(folder)
    with _naming_the_right_file(folder, inheritance):
        agents = [] if options.only_updates else _require_agents(folder, config)
        require_signing(repository, config.commits, folder.config)
    warnings += filter(None, (agent.price_doubt(config.budget.whole & config.budget.each) for agent in agents))
    if pawl_home().is_relative_to(folder.root):
        raise PawlError(f"{pawl_home()}: Pawl's checkouts can't be inside the repository. Set PAWL_HOME to elsewhere.")
    _require_hideable(folder, repository, config, warnings)
    repository.require_not_checked_out(folder.branch)
    if state is None or not has_begun:
        if tip:
            folder.require_own_branch()
            usual = config.target or "HEAD"
            warnings.append(f"The branch {folder.branch} exists already, so the run starts from it, not from {usual}.")
        base = tip or _starting_commit(folder, config, inheritance, options, warnings)
        state = _first_state(folder, config, base)
        state.target = config.target or options.began_on or implied_target(repository)
        require_committed(repository, config.holdout.hidden(folder.root), options.given(config), warnings)
        _require_time_left(folder, config)
    elif not repository.resolve(state.base_commit):
        raise PawlError(
            f"{folder.state}: the base commit {state.base_commit} is not in this repository. "
            "Fetch it, or copy config.toml and program.md to a new experiment."
        )
    elif options.fresh:
        _require_time_left(folder, config)
    if tip is None and state.best_iter:
        gone = f"{folder.state}: the branch {folder.branch}, which held the kept changes, is gone."
        if state.best_commit and repository.resolve(state.best_commit):
            raise PawlError(f"{gone} Bring it back with `git branch {folder.branch} {state.best_commit}`.")
        warnings.append(f"{gone} The run starts again from the base commit.")
        state.best_score = state.best_iter = state.best_commit = None
    tip = tip or state.base_commit
    boundaries = Boundaries(folder, config, whole_files(repository, tip), TreeFiles(repository.git, tip))
    warnings += boundaries.doubts()
    if state.iterations_completed and not config.target and (behind := repository.commits_missing_from(tip)):
        warnings.append(
            f"{folder.branch} lacks {behind} of HEAD's commits, so agents won't see them. "
            f"`pawl update {folder.name}` brings in those that are on its target."
        )
    return RunContext(folder, repository, config, boundaries, state, tip, warnings, inheritance)


def at_tip(context: RunContext) -> RunContext:
    """The context for the branch as it is now. Other commits may have changed which files the checks run."""
    repository = context.repository
    tip = repository.tip(context.folder.branch) or context.tip
    if tip == context.tip:
        return context
    files = TreeFiles(repository.git, tip)
    boundaries = Boundaries(context.folder, context.config, whole_files(repository, tip), files)
    return replace(context, tip=tip, boundaries=boundaries)


def fetch_target_of(folder: Folder, config: Config, inheritance: Inheritance, remote_name: str = "") -> str:
    """The commit that the experiment's target is at. It may call the remote."""
    with _naming_the_right_file(folder, inheritance):
        return fetch_target(Repository(folder.root), config.target, folder.config, remote_name)


def _require_agents(folder: Folder, config: Config) -> list[AgentSettings]:
    """The run's own agent, or those of its tiers' routes. This machine must be able to run each."""
    if config.agent.ladder:
        return [terms.agent for terms in require_routes(folder, config)]
    config.agent.require_runnable(folder.root, folder.config, "agent")
    return [config.agent]


def _starting_commit(
    folder: Folder, config: Config, inheritance: Inheritance, options: Options, warnings: list[str]
) -> str:
    repository = Repository(folder.root)
    if not config.target:
        return repository.head()
    commit = options.target_commit
    if not (commit and repository.resolve(commit)):
        commit = fetch_target_of(folder, config, inheritance)
    if ahead := repository.commits_missing_from(commit):
        warnings.append(
            f"The run starts from the target {config.target} ({commit[:10]}), which lacks {ahead} of HEAD's commits, "
            "so agents and the scorer won't see them."
        )
    return commit


def _naming_the_right_file(folder: Folder, inheritance: Inheritance) -> AbstractContextManager[None]:
    return inheritance.blamed_unless_in(parse_toml(read_text(folder.config), folder.config))


def read_program(folder: Folder) -> str:
    try:
        if (size := folder.program.stat().st_size) > MAX_PROGRAM_BYTES:
            raise PawlError(
                f"{folder.program}: it has {size:,} bytes, and the limit is {MAX_PROGRAM_BYTES:,}, since it opens "
                "every prompt. Move the rest to a file in the repository, and name that."
            )
        return read_text(folder.program)
    except FileNotFoundError:
        raise PawlError(f"{folder.program}: missing. Write the agent's instructions there.") from None


def _first_state(folder: Folder, config: Config, base: str) -> State:
    now = documents.now()
    return State(
        experiment=folder.name,
        branch=folder.branch,
        base_commit=base,
        started_at=now,
        deadline=config.schedule.end(now),
    )


def require_committed(repository: Repository, held_out: list[Path], options: Options, warnings: list[str]) -> None:
    hidden = [str(path.relative_to(repository.root)) for path in held_out if path.is_relative_to(repository.root)]
    if paths := repository.uncommitted(outside=[*(f".{flavor}" for flavor in FLAVORS), "logs", *hidden]):
        cause = f"{repository.root}: agents won't see the uncommitted changes to {join_truncated(paths)}."
        if not options.allow_dirty:
            raise UncommittedError(f"{cause} Commit or stash them, or go without them (--allow-dirty).")
        warnings.append(cause)


def _require_hideable(folder: Folder, repository: Repository, config: Config, warnings: list[str]) -> None:
    for path in config.holdout.hidden(folder.root):
        if not path.exists():
            cause = "doesn't exist, so nothing would be hidden. Correct the path (a pattern won't do)"
        elif folder.root.is_relative_to(path) or pawl_home().is_relative_to(path):
            cause = "holds the repository or Pawl's checkouts. Name the held-out data alone"
        elif path.is_relative_to(folder.root) and _is_in_git(repository, path):
            cause = "is in git, now or in its history, where an agent can read it. Use data that was never committed"
        else:
            continue
        raise ConfigError(f"{path} {cause}.", "holdout.hidden_paths", source=folder.config)
    if (config.holdout.command or config.holdout.hidden_paths) and not config.agent.sandbox:
        warnings.append("Without the sandbox the held-out data is not hidden from the agent. Set agent.sandbox = true.")


def _is_in_git(repository: Repository, path: Path) -> bool:
    spec = f":(literal){path.relative_to(repository.root)}"
    history = ("rev-list", "--max-count=1", "--all", "--full-history")
    return bool(repository.git("ls-files", "--", spec) or repository.git(*history, "--", spec))


def _require_time_left(folder: Folder, config: Config) -> None:
    now = documents.now()
    if config.schedule.end(now) <= now:
        message = f"{config.schedule.deadline!r} is in the past. Set a later one."
        raise ConfigError(message, "schedule.deadline", source=folder.config)
