from datetime import datetime

from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, EventOut, Paged, SpendOut, StandingOut, download, given, project_named
from control.api.pull_requests import PullRequestOut
from control.delivery.asked_looks import look_briefly
from control.models import Event, Experiment
from control.services import changes, experiment_updates, experiments, receipts
from control.services.search import Id
from runs.experiment.records.guidance import Guidance
from runs.experiment.records.updates import BranchUpdate
from runs.experiment.results import exports
from runs.experiment.results.headline import Headline
from runs.experiment.results.receipt import Receipt
from runs.experiment.results.status import Status
from runs.files import lock

router = Router(tags=["experiments"])


class ExperimentIn(Schema):
    project_id: int
    name: str
    config: str = Field(description="The text of config.toml.", min_length=1)
    program: str = Field(description="The text of program.md.")


class ExperimentOut(SpendOut, StandingOut, PullRequestOut):
    id: int
    project_id: int
    name: str
    description: str
    branch: str
    direction: str
    status: Status
    status_message: str
    stop_reason: str
    request: str
    problems: list[str]
    current_step: str | None
    iter_in_progress: int | None
    iterations_completed: int
    combinations: int = Field(0, description="How many of the completed iterations ran no agent.")
    held: list[int] = Field([], description="The promising attempts that wait to be combined.")
    errands: dict[str, list[int]] = Field({}, description="The attempts that wait for a `retest` or a `build-on`.")
    baseline_score: float | None
    best_score: float | None
    unit: str = ""
    best_iter: int | None
    headline: Headline = Headline()
    noise: float | None
    holdout_queries: int
    started_at: datetime | None
    deadline: datetime | None
    waiting_until: datetime | None
    sandboxed: bool
    worker: str
    latest_update: BranchUpdate | None = None

    @staticmethod
    def resolve_problems(experiment: Experiment) -> list[str]:
        return [*map(str, experiment.failures.all()), *experiment.problems]

    @staticmethod
    def resolve_sandboxed(experiment: Experiment) -> bool:
        return bool(experiment.settings.get("sandbox"))

    @staticmethod
    def resolve_current_step(experiment: Experiment) -> str | None:
        return experiment.current_step or None


class ReceiptOut(Receipt):
    is_measuring: bool


class StartIn(Schema):
    fresh: bool = False
    allow_dirty: bool = False


class StopIn(Schema):
    now: bool = Field(True, description="False lets the attempt in hand finish.")


class ErrandIn(Schema):
    number: int = Field(description="The attempt's number in the experiment, not its id.", strict=True)


class GuidanceIn(Schema):
    text: str


class GuidanceOut(Schema):
    key: str
    ts: datetime | None
    added_at_iter: int | None
    text: str
    author: str | None


def _get(pk: int) -> Experiment:
    return get_object_or_404(Experiment.objects.select_related("project"), pk=pk)


@router.get("experiments", response=list[ExperimentOut])
@paginate(Paged)
def list_experiments(
    request: ApiRequest, project: Id | None = None, status: Status | None = None
) -> QuerySet[Experiment]:
    found = Experiment.objects.filter(**given(project_id=project, status=status))
    return found.select_related("project").prefetch_related("failures")


@router.post("experiments", response={201: ExperimentOut})
def create_experiment(request: ApiRequest, body: ExperimentIn) -> Experiment:
    return experiments.create(project_named(body.project_id), body.name, body.config, body.program, by=request.user)


@router.get("experiments/{int:pk}", response=ExperimentOut)
def get_experiment(request: ApiRequest, pk: int) -> Experiment:
    experiment = _get(pk)
    look_briefly(experiment)
    return experiment


@router.post("experiments/{int:pk}/start", response=ExperimentOut)
def start(request: ApiRequest, pk: int, body: StartIn | None = None) -> Experiment:
    return experiments.start(_get(pk), by=request.user, **(body or StartIn()).model_dump())


@router.post("experiments/{int:pk}/pause", response=ExperimentOut)
def pause(request: ApiRequest, pk: int) -> Experiment:
    """Finish the attempt in hand, then wait."""
    return experiments.pause(_get(pk), by=request.user)


@router.post("experiments/{int:pk}/resume", response=ExperimentOut)
def resume(request: ApiRequest, pk: int) -> Experiment:
    return experiments.resume(_get(pk), by=request.user)


@router.post("experiments/{int:pk}/stop", response=ExperimentOut)
def stop(request: ApiRequest, pk: int, body: StopIn | None = None) -> Experiment:
    """End the agent at once. Its diff is saved."""
    return experiments.stop(_get(pk), by=request.user, now=body is None or body.now)


@router.post("experiments/{int:pk}/update", response=ExperimentOut)
def update_experiment(request: ApiRequest, pk: int) -> Experiment:
    """Merge the target into the branch, if the gate passes. `latest_update` tells of one that is still under way."""
    experiment = _get(pk)
    experiment_updates.update_experiment(experiment, by=request.user)
    return experiment


@router.post("experiments/{int:pk}/guidance", response=ExperimentOut)
def add_guidance(request: ApiRequest, pk: int, body: GuidanceIn) -> Experiment:
    return experiments.tell(_get(pk), body.text, by=request.user)


@router.get("experiments/{int:pk}/guidance", response=list[GuidanceOut])
@paginate(Paged)
def list_guidance(request: ApiRequest, pk: int) -> list[Guidance]:
    return [Guidance(**entry) for entry in _get(pk).guidance]


@router.post("experiments/{int:pk}/retest", response={202: ExperimentOut})
def retest(request: ApiRequest, pk: int, body: ErrandIn) -> Experiment:
    """Measure an attempt again, for longer. The result comes as a new attempt that `includes` it."""
    return experiments.retest(_get(pk), body.number, by=request.user)


@router.post("experiments/{int:pk}/build-on", response={202: ExperimentOut})
def build_on(request: ApiRequest, pk: int, body: ErrandIn) -> Experiment:
    """Start the next attempt from this one's change. It starts no run."""
    return experiments.build_on(_get(pk), body.number, by=request.user)


@router.get("experiments/{int:pk}/receipt", response=ReceiptOut)
def get_receipt(request: ApiRequest, pk: int) -> ReceiptOut:
    """`measurement` is null until `verify` has measured the branch as it is now."""
    experiment = _get(pk)
    folder = experiment.folder
    is_measuring = lock.is_held(folder.measuring)
    return ReceiptOut(is_measuring=is_measuring, **dict(receipts.of(folder, experiment.repository.root)))


@router.post("experiments/{int:pk}/verify", response={202: ExperimentOut})
def verify(request: ApiRequest, pk: int) -> Experiment:
    """Start measuring the baseline against the best. The result comes in the receipt."""
    return experiments.verify(_get(pk), by=request.user)


@router.get("experiments/{int:pk}/patch", url_name="patch")
def download_patch(request: ApiRequest, pk: int) -> FileResponse:
    """Pawl's changes that are on the branch, as one diff against the branch without them."""
    experiment = _get(pk)
    return download(changes.open_patch(experiment), f"{experiment.name}.patch", "text/x-diff")


@router.get("experiments/{int:pk}/attempts.csv", url_name="attempts-csv")
def download_attempts(request: ApiRequest, pk: int) -> HttpResponse:
    folder = _get(pk).folder
    headers = {"Content-Disposition": f'attachment; filename="{folder.name}-attempts.csv"'}
    return HttpResponse(exports.attempts_csv(folder), content_type="text/csv; charset=utf-8", headers=headers)


@router.get("experiments/{int:pk}/events", response=list[EventOut])
@paginate(Paged)
def list_events(request: ApiRequest, pk: int, after: int = 0) -> QuerySet[Event]:
    return _get(pk).events.filter(seq__gt=after)
