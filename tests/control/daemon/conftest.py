from datetime import timedelta

import pytest
from django.utils import timezone


class Clock:
    """The real time, plus what a test has skipped; or, when frozen, only the latter."""

    def __init__(self):
        self._skipped = timedelta()
        self._frozen_at = None

    def __call__(self):
        return (self._frozen_at or timezone.now()) + self._skipped

    def freeze(self):
        self._frozen_at = timezone.now()

    def skip(self, seconds):
        self._skipped += timedelta(seconds=seconds)


@pytest.fixture
def clock():
    return Clock()
