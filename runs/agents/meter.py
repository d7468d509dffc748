"""Following an agent's output as it comes, to know what it has spent and when to end it."""

import time
from collections.abc import Callable
from threading import Lock

from runs.agents.budget import Caps
from runs.agents.failures import REMEDIES
from runs.agents.programs.base import Reader
from runs.agents.usage import Charge, CostBasis, Prices, Spend, Usage

_LONGEST_LINE = 8 << 20
_HOPELESS_RETRIES = 3
_POLL_EVERY = 0.5


class Meter:
    def __init__(
        self, reader: Reader, prices: Prices | None, caps: Caps, tell: Callable[[Charge], None] | None = None
    ) -> None:
        self.reader = reader
        self._prices = prices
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
                reader.poll()
                if self._tell and self._told != self._seen():
                    self._told = self._seen()
                    self._tell(self._told)
            if reader.fault and reader.fault.failure in REMEDIES and reader.retries >= _HOPELESS_RETRIES:
                return "kept retrying a request that can't succeed"
            reached = self._caps.reached(self._seen())
        return reached and f"reached its cap ({reached})"

    def spend(self, *, was_cut: bool, has_failed: bool, stand_in: Charge) -> Spend:
        """Figures that the program never completed are kept only if Pawl itself cut it short."""
        reader = self.reader
        tokens = self.reader.tokens
        usd, basis = self._cost()
        usage = Usage()
        if tokens and (reader.is_whole or was_cut or not reader.knows_output):
            usd = usd if reader.knows_output or was_cut else None
            usage = Usage(
                input_tokens=tokens.input, output_tokens=tokens.output if reader.knows_output else None, usd=usd
            )
        never_began = has_failed and not reader.has_spoken and not (tokens and tokens.total)
        seen = self._seen()
        charged = Charge(
            usd=seen.usd if usage.usd is not None or never_began else (seen | stand_in).usd,
            tokens=seen.tokens if usage.tokens is not None or never_began else (seen | stand_in).tokens,
        )
        return Spend(
            usage=usage,
            cost_basis="unknown" if usage.usd is None else basis,
            usage_is_partial=not never_began and (not reader.is_whole or usage.usd is None),
            charged=charged,
        )

    def _cost(self) -> tuple[float | None, CostBasis]:
        tokens = self.reader.tokens
        usd = self.reader.usd
        if usd or (usd is not None and not (tokens and tokens.total)):  # $0 for real tokens is a model it can't price
            return usd, "billed"
        return (self._prices.of(tokens), "estimated") if self._prices and tokens else (None, "unknown")

    def _seen(self) -> Charge:
        return Charge(usd=self._cost()[0] or 0, tokens=self.reader.tokens.total if self.reader.tokens else 0)
