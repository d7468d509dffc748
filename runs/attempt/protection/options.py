"""Telling a program's options from its operands."""

from collections.abc import Collection, Sequence


def split_options(
    words: Sequence[str], with_value: Collection[str], *, anywhere: bool = False
) -> tuple[list[tuple[str, str]], list[str]]:
    """The options with their values, and the other words. Options end at the first operand, unless `anywhere`."""
    options = []
    operands: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            break
        if not word.startswith("-") or word == "-":
            operands.append(word)
            if not anywhere:
                break
        elif word in with_value:
            options.append((word, next(rest, "")))
        elif word.startswith("--"):
            name, _, value = word.partition("=")
            options.append((name, value))
        elif letter := next((letter for letter in word[1:] if f"-{letter}" in with_value), None):  # as in -sCdir
            options.append((f"-{letter}", word.partition(letter)[2] or next(rest, "")))
        else:
            options.append((word, ""))
    return options, [*operands, *rest]


def values_of(options: list[tuple[str, str]], *names: str) -> list[str]:
    return [value for name, value in options if name in names]
