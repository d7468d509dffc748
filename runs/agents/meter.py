"""Following an agent's output as it comes, to know what it has spent and when to end it."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock

from runs.agents.budget import Caps
from runs.agents.default_prices import default_prices
from runs.agents.failures import REMEDIES
from runs.agents.programs.base import Reader
from runs.agents.usage import Charge, CostBasis, Prices, Spend, Tokens, Usage
from runs.files.text import printable

_LONGEST_LINE = 8 << 20
_HOPELESS_RETRIES = 3
_POLL_EVERY = 0.5


class Meter:
    def __init__(
        self,
        reader: Reader,
        prices: Prices | None,
        caps: Caps,
        tell: Callable[[Charge], None] | None = None,
        *,
        model: str | None = None,
        stderr: Path | None = None,
    ) -> None:
        """`model` is the one that is expected, for a program that doesn't say which it called."""
        self.reader = reader
        self._prices = prices
        self._model = model
        self._stderr = stderr
        self._stderr_read = 0
        self._caps = caps
        self._tell = tell
        self._told = Charge()
        self._unended = b""
        self._polled = 0.0
        self._lock = Lock()  # output arrives on a thread of its own

    def sift(self, chunk: bytes) -> bytes:
        """Read the lines that `chunk` completes, and return those worth storing. An empty chunk is the end."""
        *lines, self._unended = (self._unended + chunk).split(b"\n")
        lines = [line + b"\n" for line in lines]
        if not chunk or len(self._unended) > _LONGEST_LINE:
            lines = [*lines, self._unended]
            self._unended = b""
        lines = [line for line in lines if not self.reader.is_noise(line)]
        with self._lock:
            for line in lines:
                if line.startswith(b"{"):
                    self.reader.read(line)
        return b"".join(lines)

    def stop_reason(self) -> str | None:
        """Why the agent must end now, if it must."""
        with self._lock:
            reader = self.reader
            if time.monotonic() - self._polled > _POLL_EVERY:
                self._polled = time.monotonic()
                self._poll()
                if self._tell and self._told != self._seen():
                    self._told = self._seen()
                    self._tell(self._told)
            if reader.fault and reader.fault.failure in REMEDIES and reader.retries >= _HOPELESS_RETRIES:
                return "kept retrying a request that can't succeed"
            if reader.is_stuck:
                return f"kept retrying a request that can't succeed ({printable(reader.refusal[:200])})"
            if reader.is_asleep:
                return "fell asleep on an error of the provider's"
            reached = self._caps.reached(self._seen())
        return reached and f"reached its cap ({reached})"

    def spend(self, *, was_cut: bool, has_failed: bool, stand_in: Charge) -> Spend:
        """Figures that the program never completed are kept only if Pawl itself cut it short.

        `has_failed` is for a program that died by itself, or never started. One that was cut short before any reply
        may have had a request under way, unless it was being refused. It is charged the stand-in. With none, it is
        free: one request is no reason to stop a run as unmetered.
        """
        with self._lock:
            self._poll()
        reader = self.reader
        tokens = self.reader.tokens
        usd, basis = self._cost()
        lacks_a_part = reader.misses_a_child or bool(self._unpriced())
        usage = Usage()
        if tokens and (reader.is_whole or was_cut or not reader.knows_output):
            usd = usd if reader.knows_output or was_cut else None
            usage = Usage(
                input_tokens=tokens.input, output_tokens=tokens.output if reader.knows_output else None, usd=usd
            )
        is_free_if_silent = has_failed or (was_cut and (reader.fault is not None or stand_in == Charge()))
        never_began = is_free_if_silent and not reader.has_spoken and not (tokens and tokens.total)
        seen = self._seen()
        charged = Charge(
            usd=seen.usd if usage.usd is not None or never_began else (seen | stand_in).usd,
            tokens=seen.tokens if usage.tokens is not None or never_began else (seen | stand_in).tokens,
        )
        return Spend(
            usage=usage,
            cost_basis="unknown" if usage.usd is None else basis,
            usage_is_partial=not never_began and (not reader.is_whole or usage.usd is None or lacks_a_part),
            charged=charged,
        )

    def _poll(self) -> None:
        if self._stderr:
            with suppress(OSError), self._stderr.open("rb") as file:
                file.seek(self._stderr_read)
                while (line := file.readline()).endswith(b"\n"):
                    self.reader.logged(line.decode(errors="replace").rstrip())
                    self._stderr_read += len(line)
                # A log that is full drops its middle.
                self._stderr_read = min(self._stderr_read, file.seek(0, os.SEEK_END))
        self.reader.poll()

    def _cost(self) -> tuple[float | None, CostBasis]:
        """The program's own figure, or else by the agent's prices, or else by the list prices."""
        tokens = self.reader.tokens
        if self._is_billed():
            return self.reader.usd, "billed"
        if self._prices:
            return (self._prices.of(tokens), "estimated") if tokens else (None, "unknown")
        costs = [prices.of(used) for prices, used in self._listed() if prices]
        return (sum(costs), "estimated") if costs else (None, "unknown")

    def _is_billed(self) -> bool:
        tokens = self.reader.tokens
        usd = self.reader.usd
        return bool(usd) or (usd is not None and not (tokens and tokens.total))  # $0 for real tokens: it has no price

    def _listed(self) -> list[tuple[Prices | None, Tokens]]:
        """Each model's list price and tokens, where the cost goes by those."""
        if self._prices or self._is_billed():
            return []
        named = [(model or self._model, tokens) for model, tokens in self.reader.by_model.items() if tokens.total]
        return [(default_prices(model) if model else None, tokens) for model, tokens in named]

    def _unpriced(self) -> list[Tokens]:
        return [tokens for prices, tokens in self._listed() if prices is None]

    def _seen(self) -> Charge:
        """What counts against caps so far. A model that has no price is charged as the expected one."""
        usd = self._cost()[0] or 0
        if (unpriced := self._unpriced()) and self._model and (expected := default_prices(self._model)):
            usd += sum(map(expected.of, unpriced))
        return Charge(usd=usd, tokens=self.reader.tokens.total if self.reader.tokens else 0)
