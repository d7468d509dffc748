import pytest
from django.utils import timezone

from control.delivery import automatic
from control.models import Experiment, Mission
from control.services import pull_requests


@pytest.fixture
def deliver_what_is_due():
    def deliver():
        for model in (Mission, Experiment):
            model.objects.update(delivery_retry_at=timezone.now())
        for run in automatic.due():
            pull_requests.deliver_unasked(run)

    return deliver
