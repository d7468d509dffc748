import math

Point = tuple[int, int]


def close_pairs(points: list[Point], radius: int) -> int:
    """How many pairs of points lie within `radius` of each other."""
    count = 0
    for i in range(len(points)):
        for j in range(len(points)):
            distance = math.sqrt(sum((a - b) ** 2 for a, b in zip(points[i], points[j], strict=True)))
            if i < j and distance <= radius:
                count += 1
    return count
