"""Calling a function or a class by the names that its arguments used to have."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from pawl_compat import patches


def with_old_keywords(target: Any, renamed: Mapping[str, str]) -> Any:
    """`target`, taking each key of `renamed` for the keyword that it maps to."""
    if not renamed:
        return target
    return _old_class(target, renamed) if inspect.isclass(target) else _old_function(target, renamed)


def _old_function(function: Callable[..., Any], renamed: Mapping[str, str]) -> Any:
    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        return function(*args, **{renamed.get(name, name): value for name, value in keywords.items()})

    signature = inspect.signature(function)
    old_names = {new: old for old, new in renamed.items()}
    parameters = [each.replace(name=old_names.get(name, name)) for name, each in signature.parameters.items()]
    vars(call)["__signature__"] = signature.replace(parameters=parameters)
    return call


def _old_class(today: type[Any], renamed: Mapping[str, str]) -> type:
    """It makes and recognises instances of today's class, and a program can still derive its own from it."""
    construct = _old_function(today, renamed)

    class _StandIn(type):
        def __call__(cls, *args: Any, **keywords: Any) -> Any:
            return construct(*args, **keywords) if cls is old else super().__call__(*args, **keywords)

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, today) if cls is old else super().__instancecheck__(instance)

        def __setattr__(cls, name: str, value: object) -> None:
            if cls is old:
                patches.set_on(today, name, value)
            else:
                super().__setattr__(name, value)

        def __delattr__(cls, name: str) -> None:
            if cls is old:
                patches.undo(today, name)
            else:
                super().__delattr__(name)

    members = {"__init__": _old_function(today.__init__, renamed), "__signature__": construct.__signature__}
    old = _StandIn(today.__name__, (today,), members)
    return old
