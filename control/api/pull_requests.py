"""A run's pull request."""

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from control.api.common import ApiRequest
from control.models import Experiment, Mission
from control.models.deliverable import DeliveryState
from control.services import pull_requests

router = Router(tags=["pull requests"])


class PullRequestCheckOut(Schema):
    name: str
    state: str = Field(description="`failed`, `pending`, `passed` or `skipped`.")
    url: str


class PullRequestOut(Schema):
    pull_request: str
    delivery: str
    delivery_state: DeliveryState = DeliveryState.UNTRIED
    private_commits: list[str] = Field([], description="Those that held the last delivery back.")
    pull_request_state: str = Field("", description="`open`, `merged` or `closed`. Empty until that is known.")
    pull_request_review: str = Field("", description="Such as `approved` or `changes_requested`.")
    pull_request_checks: list[PullRequestCheckOut] = []
    forge_problem: str = Field("", description="Why the pull request couldn't be read the last time.")


@router.post("missions/{int:pk}/deliver", response=PullRequestOut)
def deliver_mission(request: ApiRequest, pk: int, include_private: bool = False) -> Experiment | Mission:
    """Push its branch, and open or update its pull request."""
    mission = get_object_or_404(Mission, pk=pk)
    pull_requests.deliver(mission, by=request.user, include_private=include_private)
    return pull_requests.owner_of_branch(mission)


@router.post("experiments/{int:pk}/deliver", response=PullRequestOut)
def deliver_experiment(request: ApiRequest, pk: int, include_private: bool = False) -> Experiment:
    """Push its branch, and open or update its pull request."""
    experiment = get_object_or_404(Experiment, pk=pk)
    pull_requests.deliver(experiment, by=request.user, include_private=include_private)
    return experiment


@router.post("missions/{int:pk}/pull-request/refresh", response=PullRequestOut)
def refresh_missions_pull_request(request: ApiRequest, pk: int) -> Experiment | Mission:
    """Read its pull request now."""
    mission = get_object_or_404(Mission, pk=pk)
    pull_requests.refresh(mission, by=request.user)
    return pull_requests.owner_of_branch(mission)


@router.post("experiments/{int:pk}/pull-request/refresh", response=PullRequestOut)
def refresh_experiments_pull_request(request: ApiRequest, pk: int) -> Experiment:
    """Read its pull request now."""
    experiment = get_object_or_404(Experiment, pk=pk)
    pull_requests.refresh(experiment, by=request.user)
    return experiment
