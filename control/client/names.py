"""A mission's number, as people type it."""

import re


def number_of_mission(typed: str) -> int | None:
    """From 3, #3, mission-3 or its branch, pawl/mission-3. None for anything else."""
    number = re.fullmatch(r"(?:#|(?:pawl/)?mission-)?([0-9]{1,18})", typed.strip())
    return int(number[1]) if number else None
