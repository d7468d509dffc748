"""Check constraints that several tables share."""

from collections.abc import Iterable
from enum import Enum

from django.db.models import CheckConstraint, Q


def one_of(name: str, column: str, members: Iterable[Enum], *, or_blank: bool = False) -> CheckConstraint:
    """The column holds only the values of an enum."""
    condition = Q(**{f"{column}__in": [member.value for member in members]})
    if or_blank:
        condition = Q(**{column: ""}) | condition
    return CheckConstraint(condition=condition, name=name)


def belongs_to_one_run(name: str) -> CheckConstraint:
    """The row is an experiment's or a mission's, and only a mission's may have a card."""
    of_experiment = Q(experiment__isnull=False, mission__isnull=True, card__isnull=True)
    of_mission = Q(experiment__isnull=True, mission__isnull=False)
    return CheckConstraint(condition=of_experiment | of_mission, name=name)
