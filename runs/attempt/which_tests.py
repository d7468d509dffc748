"""Which files are tests. Decisions only: no clock, file or process."""

import re
from collections.abc import Iterable, Sequence

from runs.globs import Globs

_USUAL = re.compile(
    r"(^|/)(tests?/|__tests__/|spec/|testdata/|test_|tests?\.(?!txt|in$|ya?ml)\w+$|conftest\.py)|[._-](test|spec)\."
)


def tests_among(paths: Iterable[str], test_paths: Sequence[str]) -> list[str]:
    """The paths that `test_paths` matches or, if it is empty, that have a test's usual name."""
    is_test = Globs(test_paths).match if test_paths else _USUAL.search
    return [path for path in paths if is_test(path)]
