"""What a program sets on a stand-in for a module or a class, as a test's patch does, is set on the real one."""

_MISSING = object()
_originals: dict[tuple[object, str], object] = {}


def set_on(real: object, name: str, value: object) -> None:
    _originals.setdefault((real, name), vars(real).get(name, _MISSING))
    setattr(real, name, value)


def undo(real: object, name: str) -> None:
    """Put back what was there. Patching tools delete the name from a stand-in, since it never had one of its own."""
    original = _originals.pop((real, name), _MISSING)
    if original is _MISSING:
        delattr(real, name)
    else:
        setattr(real, name, original)
