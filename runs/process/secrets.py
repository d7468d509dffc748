"""Keeping secret values out of all that is stored."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from runs.home import pawl_home

MARK = b"[redacted]"
_SECRET_NAME = re.compile(r"SECRET|PASSWORD|PASSWD|(KEY|TOKEN|CREDENTIALS?|_PASS|_PAT|_AUTH)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^/@\s]+)@")


class Secrets:
    """The values of variables with secret names, passwords in URLs, and Pawl's own key."""

    def __init__(self, *environments: Mapping[str, str]) -> None:
        values = {value for env in (os.environ, *environments) for value in _secret_values(env)}
        with suppress(OSError):
            values.add((pawl_home() / "secret_key").read_text().strip())
        forms = {form for value in filter(_is_telling, values) for form in (value, json.dumps(value)[1:-1])}
        self.values = sorted(map(os.fsencode, forms), key=len, reverse=True)

    def redact(self, text: str) -> str:
        return self.scrub(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def scrub(self, data: bytes) -> bytes:
        for value in self.values:
            data = data.replace(value, MARK)
        return data

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """For a stream: what is safe to store now, and the end that may be the start of a secret."""
        data = self.scrub(data)
        safe = len(data)
        for value in self.values:
            start = data.find(value[:1], max(len(data) - len(value), 0))
            while start >= 0 and not value.startswith(data[start:]):
                start = data.find(value[:1], start + 1)
            safe = min(safe, start) if start >= 0 else safe
        return data[:safe], data[safe:]


def _secret_values(env: Mapping[str, str]) -> Iterator[str]:
    for name, value in env.items():
        yield from _URL_PASSWORD.findall(value)
        is_a_file = value.startswith("/") and os.path.exists(value)  # noqa: PTH110 - Path.exists raises on a long one
        if (_SECRET_NAME.search(name) and not is_a_file) or value.startswith("pawl_"):
            yield value.strip()
            yield from (line for line in value.splitlines() if len(line) >= 40)  # of a key in PEM form


def _is_telling(value: str) -> bool:
    """Blotting out `postgres` or `true` everywhere would ruin the logs and hide nothing."""
    return len(value) >= 8 and not (len(value) < 12 and (value.isalpha() or value.isdecimal()))
