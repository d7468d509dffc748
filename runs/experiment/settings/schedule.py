"""When a run must end."""

from datetime import datetime, timedelta
from typing import Self

from pydantic import model_validator

from runs.attempt.deadline import Deadline
from runs.attempt.deadline import parse_deadline as parse_deadline
from runs.toml_schema import Duration, Table


class Schedule(Table):
    total_budget: Duration | None = None
    deadline: Deadline | None = None

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if (self.total_budget is None) == (self.deadline is None):
            raise ValueError('give exactly one of total_budget (such as "4h") and deadline (such as "tomorrow 9am")')
        return self

    def end(self, start: datetime) -> datetime:
        if self.total_budget is not None:
            return start + timedelta(seconds=self.total_budget)
        return parse_deadline(str(self.deadline), start)
