import pytest

from runs.globs import Globs


@pytest.mark.parametrize(
    ("pattern", "matches", "misses"),
    [
        ("*.py", ["a.py", "deep/er/.a.py"], ["a.pyc", "a.PY", "a.py/b"]),
        ("a.py", ["a.py"], ["src/a.py"]),
        ("**/x.py", ["x.py", "a/b/x.py"], ["ax.py"]),
        ("src/**/x.py", ["src/x.py", "src/a/b/x.py"], ["srcx.py"]),
        ("src/**", ["src/a", "src/a/b"], ["srcs/a"]),
        ("{a,b}/[!x]", ["a/y", "b/z"], ["a/x", "c/y"]),
        ("tests", ["tests", "tests/a/b", "tests/new\nline"], ["tests2/a", "src/tests/a"]),
        ("tests/", ["tests/a"], ["tests2"]),
        ("./tests", ["tests/a"], ["a"]),
        ("**/fixtures", ["fixtures/a", "b/fixtures/a"], ["myfixtures/a"]),
        ("app/[id]", ["app/[id]/page.tsx"], ["app/other/page.tsx"]),
        (".", ["anything/at/all"], []),
    ],
)
def test_patterns(pattern, matches, misses):
    assert [path for path in matches + misses if Globs([pattern]).match(path)] == matches


def test_no_patterns_match_nothing():
    assert not Globs([]).match("a")
