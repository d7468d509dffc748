"""Making the old names in the table of aliases importable. Nothing that they stand for is loaded until it is used."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from pawl_compat import patches
from pawl_compat.aliases import ALIASES


def _by_module() -> dict[str, dict[str, str]]:
    """The table's names and members, under the modules that they are looked for in."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for old, new in ALIASES.items():
        module, _, name = old.partition(":")
        if name:
            found[module][name] = new
    return dict(found)


_NAMES = _by_module()


def install() -> None:
    """Switch the importer on. Safe to repeat."""
    if not any(isinstance(finder, _AliasFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AliasFinder())


class _AliasFinder:
    """Steps in for the modules that the table names, and leaves all others to Python."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name in ALIASES:
            return ModuleSpec(name, _MovedModuleLoader())  # type: ignore[arg-type]
        spec = PathFinder.find_spec(name, path) if name in _NAMES else None
        if spec and spec.origin:
            spec.loader = _OldNamesLoader(name, spec.origin)
        return spec


class _OldNamesLoader(SourceFileLoader):
    """Loads one of today's modules, and gives it and its classes the names that they used to have."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(_old_name, module.__name__)
        for name, target in _NAMES[module.__name__].items():
            owner, _, member = name.rpartition(".")
            if owner:
                setattr(getattr(module, owner), member, _OldMember(target))


class _MovedModuleLoader:
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _MovedModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        import_module(ALIASES[module.__name__])


class _MovedModule(ModuleType):
    """Stands for a module under its old path. What a program sets on it, as a test does, is set on today's."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in _NAMES.get(self.__name__, ()):
            return _old_name(self.__name__, name)
        return getattr(*self._place_of(name))

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("__"):
            super().__setattr__(name, value)
        else:
            patches.set_on(*self._place_of(name), value)

    def __delattr__(self, name: str) -> None:
        patches.undo(*self._place_of(name))

    def _place_of(self, name: str) -> tuple[ModuleType, str]:
        target = _NAMES.get(self.__name__, {}).get(name, f"{ALIASES[self.__name__]}:{name}")
        module, _, new_name = _parse(target)[0].partition(":")
        return import_module(module), new_name


class _OldMember(property):
    """A method, property or field of a class, under its old name."""

    def __init__(self, target: str) -> None:
        self._name, self._keywords = _parse(target)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        from pawl_compat.keywords import with_old_keywords

        if ":" in self._name:
            return _resolve(self._name).__get__(instance, owner)
        found = getattr(owner, self._name, self) if instance is None else getattr(instance, self._name)
        return with_old_keywords(found, self._keywords)

    def __set__(self, instance: object, value: object) -> None:
        if ":" in self._name:
            _resolve(self._name).__set__(instance, value)
        else:
            setattr(instance, self._name, value)


def _old_name(module: str, name: str) -> Any:
    """What a module's old name stands for now. Python asks for this only where the module itself lacks the name."""
    aliases = _NAMES.get(module, {})
    if name == "__all__":  # for `from module import *`
        names = [*vars(import_module(ALIASES.get(module, module))), *aliases]
        return [each for each in names if not each.startswith("_") and "." not in each]
    if name not in aliases:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return _resolve(aliases[name])


@cache
def _resolve(target: str) -> Any:
    from pawl_compat.keywords import with_old_keywords

    place, keywords = _parse(target)
    module, _, name = place.partition(":")
    return with_old_keywords(getattr(import_module(module), name), keywords)


def _parse(target: str) -> tuple[str, dict[str, str]]:
    """Split `module:name(old=new, ...)` into the place and its renamed keywords."""
    place, _, keywords = target.removesuffix(")").partition("(")
    pairs = (pair.partition("=") for pair in keywords.split(", ") if pair)
    return place, {old: new for old, _, new in pairs}
