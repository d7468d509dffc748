"""What identifies this installation: its secret, its addresses, and the environment it was started in."""

import os
import secrets
from contextlib import suppress
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

from runs.errors import PawlError
from runs.home import pawl_home

DEFAULT_PORT = 7295
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")

# Taken before Django starts, since it sets TZ and needs DJANGO_SETTINGS_MODULE. A runner must get neither: "9am" is on
# the user's clock, and the user's own tests may be Django's.
CALLER_ENVIRONMENT = dict(os.environ)


def secret_key() -> str:
    path = pawl_home() / "secret_key"
    if not path.exists():
        _make_home()
        with NamedTemporaryFile("w", dir=path.parent) as file, suppress(FileExistsError):
            file.write(secrets.token_urlsafe(50))
            file.flush()
            os.fsync(file.fileno())
            os.link(file.name, path)  # of two first starts at once, one wins
    return path.read_text().strip()


def _make_home() -> None:
    try:
        pawl_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise PawlError(
            f"{pawl_home()}: Pawl's own folder can't be made ({error.strerror}). Set PAWL_HOME to another place."
        ) from None


def note_address(address: str) -> None:
    (pawl_home() / "address").write_text("".join(f"{origin}\n" for origin in [address, *other_origins()]))


def addresses() -> list[str]:
    """Where `pawl serve` last listened, then its PAWL_ORIGINS and ours, for other commands to print links to it."""
    known = pawl_home() / "address"
    noted = known.read_text().split() if known.exists() else []
    return list(dict.fromkeys([*(noted or [f"http://127.0.0.1:{DEFAULT_PORT}"]), *other_origins()]))


def address() -> str:
    return addresses()[0]


def link(path: str) -> str:
    """For someone else's browser: under the first of PAWL_ORIGINS, if there is one."""
    return next(iter(other_origins()), address()) + path


def log_level() -> str:
    level = os.environ.get("PAWL_LOG_LEVEL") or "warning"
    if level.lower() not in ("debug", "info", "warning", "error"):
        raise PawlError(f"PAWL_LOG_LEVEL: {level!r} is not a level. Use debug, info, warning or error.")
    return level.upper()


def other_origins() -> list[str]:
    return [_origin(text) for text in os.environ.get("PAWL_ORIGINS", "").replace(",", " ").split()]


def origins(address: str) -> list[str]:
    """Every origin to answer to, when listening at `address`."""
    port = urlsplit(address).port or DEFAULT_PORT
    own = [address] * bool(address) + [f"http://{host}:{port}" for host in _LOOPBACK]
    return list(dict.fromkeys([*map(_origin, own), *other_origins()]))


def _origin(text: str) -> str:
    """As a browser writes it: in lower case, with no default port and no slash."""
    with suppress(ValueError):
        parts = urlsplit(text.lower())
        default = {"http": 80, "https": 443}.get(parts.scheme)
        if default and parts.hostname and parts.port != 0 and parts.path in ("", "/") and "*" not in text:
            return f"{parts.scheme}://{parts.netloc.removesuffix(f':{default}')}"
    raise PawlError(f"PAWL_ORIGINS: {text!r} is not an origin. Write each one whole, such as https://pawl.example.com.")
