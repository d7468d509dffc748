"""Reading and checking `args`, the flags that a person adds to a preset."""

import re
from collections.abc import Mapping, Sequence


def has_flag(args: Sequence[str], *names: str) -> bool:
    return any(word.partition("=")[0] in names for word in args)


def flag_value(args: Sequence[str], *names: str) -> str | None:
    """The last value of a flag, written as `--name value` or as `--name=value`."""
    found = None
    for word, following in zip(args, [*args[1:], None], strict=False):
        name, equals, value = word.partition("=")
        if name in names:
            found = value if equals else following
    return found


def check_flags(args: Sequence[str], reserved: Mapping[str, str]) -> None:
    """Raise ValueError for what wouldn't work. `reserved` gives the reason for each flag that must stay Pawl's."""
    for previous, word in zip(["", *args], args, strict=False):
        name = word.partition("=")[0]
        may_be_a_value = previous.startswith("-")
        if word in ("-", "--"):
            raise ValueError(f"args has {word!r}, but Pawl gives the prompt. Remove it")
        if not may_be_a_value and (joined := re.match(r"(--?\w[\w-]*) ", word)):
            raise ValueError(f'args needs an item for each word, as in ["{joined[1]}", "..."]. Split it')
        if name in reserved:
            raise ValueError(f"args has {name}, but {reserved[name]}. Remove it")
    if args and not args[0].startswith("-"):
        raise ValueError(
            'args must begin with a flag, as in ["--flag", "value"]. Pawl gives the command and the prompt'
        )
