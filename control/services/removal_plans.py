"""What removing a run or a repository would take away and leave, and what stands in its way."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from django.utils import timezone

from control.fleet import removed_files
from control.models import Attempt, BranchMove, Experiment, Mission, Project
from control.models.schedules import ScheduleKind
from control.models.totals import total_spend
from runs.agents.usage import Spend
from runs.files import lock
from runs.files.text import counted, join_truncated
from runs.git.repository import Repository

Removable = Experiment | Mission | Project

_MOST_REASONS = 5
_STILL_COUNTS = "It still counts on Spend, and against each route's cap."


@dataclass(frozen=True)
class RemovalPlan:
    kind: Literal["experiment", "mission", "repository"]
    id: int
    name: str
    goes: list[str]
    stays: list[str]
    refusal: str  # why it can't go now, with the remedy. Empty if it can


def plan_of(thing: Removable) -> RemovalPlan:
    """It asks git, so no transaction may be open."""
    if isinstance(thing, Project):
        return _of_project(thing)
    return _of_experiment(thing) if isinstance(thing, Experiment) else _of_mission(thing)


def runs_of(thing: Removable) -> list[Experiment | Mission]:
    """The runs that go with it."""
    if isinstance(thing, Project):
        return [*thing.missions.defer("source", "settings"), *thing.experiments.all()]
    return [thing]


def work_in_hand(run: Experiment | Mission) -> str:
    """Why the rows say that the run can't go now, with the remedy. Empty if it can."""
    name = run.name if isinstance(run, Experiment) else f"The mission “{run.title}”"
    if isinstance(run, Experiment):
        if run.is_queued or (run.remote and run.is_live):
            return f"{name} is {run.status}. Stop it first."
        if (mending := Mission.objects.filter(mends=run).first()) and not mending.has_ended:
            return f"{mending} is at work on the branch of {name}. Cancel that mission first."
    elif not run.has_ended:
        return f"{name} has not ended (it is {run.status}). Cancel it first."
    elif run.attempts.filter(is_tended=True).exists() or BranchMove.objects.filter(mission=run).exists():
        return f"{name} is still ending its agents. Try again in a moment."
    if run.inquiries.open().exists() or run.inquiries.filter(is_tended=True).exists():
        return f"{name} has a question that an agent is yet to answer. Wait for the answer, or stop the question."
    if run.delivery_claimed_until and run.delivery_claimed_until > timezone.now():
        return f"{name} is being delivered. Try again in a moment."
    return ""


def _process_at_work(run: Experiment | Mission) -> str:
    """The same by an experiment's locks, which its row may lag behind."""
    if isinstance(run, Mission):
        return ""
    if lock.is_held(run.home.lock):
        return f"{run.name} is running. Stop it first."
    if lock.is_held(run.home.measuring) or lock.is_held(run.home.watching):
        return f"{run.name} is being measured. Wait for that to end."
    return ""


def _refusal(thing: Removable) -> str:
    reasons = (_process_at_work(run) or work_in_hand(run) for run in runs_of(thing))
    return " ".join(islice(filter(None, reasons), _MOST_REASONS))


def _of_experiment(experiment: Experiment) -> RemovalPlan:
    folder = experiment.source
    tracked = removed_files.tracked_in(folder)
    goes = [f"Its page, its receipt and its {counted(experiment.attempts.count(), 'attempt')}, with all logs."]
    if folder.path.exists():
        what = "What git doesn't track in" if tracked else "Its config, program, guidance and notes: all of"
        goes.append(f"{what} {folder.path}.")
    goes.append("The changes that were not kept.")
    stays = _work_that_stays(experiment)
    if tracked:
        stays.append(
            f"The files that git tracks: {join_truncated(tracked)}. "
            "The experiment comes back only if you run it again, or change its config."
        )
    if experiment.project.schedules.in_force().filter(name=experiment.name).exclude(kind=ScheduleKind.MISSION):
        stays.append("Its schedule in the project file, which fails until you take it out.")
    stays += _money(total_spend(experiment=experiment))
    return RemovalPlan("experiment", experiment.pk, experiment.name, goes, stays, _refusal(experiment))


def _of_mission(mission: Mission) -> RemovalPlan:
    goes = [
        f"Its page and its {counted(mission.cards.count(), 'card')}, with all answers, reviews and decisions.",
        f"Its {counted(mission.attempts.count(), 'attempt')}, with all logs.",
    ]
    stays = [
        *_work_that_stays(mission),
        f"Any work that did not land, under refs/pawl/missions/{mission.pk}/ in the repository or its remote.",
        *_money(total_spend(mission=mission)),
    ]
    return RemovalPlan("mission", mission.pk, mission.title, goes, stays, _refusal(mission))


def _of_project(project: Project) -> RemovalPlan:
    attempts = Attempt.objects.filter(mission__project=project).count()
    goes = [
        "Its place in Pawl, with its schedules and the work that was proposed for it.",
        f"Its {counted(project.missions.count(), 'mission')} and their {counted(attempts, 'attempt')}, for good.",
        f"The pages of its {counted(project.experiments.count(), 'experiment')}.",
        "Pawl's idle checkouts of it.",
    ]
    stays = [
        f"The repository at {project.path}, with all its files and branches, and so all the work that was kept.",
        "The experiments' folders in it. They show again if you add the repository again.",
        *_money(total_spend(mission__project=project).plus(total_spend(experiment__project=project))),
    ]
    return RemovalPlan("repository", project.pk, str(project), goes, stays, _refusal(project))


def _work_that_stays(run: Experiment | Mission) -> list[str]:
    project = run.project
    stays = [f"The repository {project}, with all its branches."]
    if not project.is_missing and Repository(Path(project.path)).tip(run.branch):
        stays.append(f"The branch {run.branch}, with every change that was kept.")
    if run.pull_request:
        stays.append(f"Its pull request, {run.pull_request}, which Pawl no longer follows.")
    return stays


def _money(spend: Spend) -> list[str]:
    if spend.usage.usd is None and spend.usage.tokens is None:
        return []
    return [f"What it spent: {spend.words}. {_STILL_COUNTS}"]
