"""Points as they come from a sensor: some are missing a value, and none is whole."""

Point = tuple[int, int]


def is_known(point: tuple[float, float]) -> bool:
    missing = None in point
    return not missing


def rounded(point: tuple[float, float]) -> Point:
    x, y = point
    return round(x), round(y)


def cleaned(points: list[tuple[float, float]]) -> list[Point]:
    kept = []
    for point in points:
        if is_known(point):
            whole = rounded(point)
            kept.append(whole)
    return kept
