"""How far each provider has got."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import msgspec

from csbench.providers.failure import TRANSIENT
from csbench.records import Entry
from csbench.scoring.counts import ErrorRate


class Tally(msgspec.Struct):
    """One provider's trials in this run. The runner updates it, and a display reads it."""

    provider: str
    total: int = 0
    to_ask: int = 0
    done: int = 0
    cached: int = 0
    failed: int = 0
    pending: int = 0
    worth_retrying: int = 0
    wer: ErrorRate = ErrorRate()
    started: float = msgspec.field(default_factory=time.monotonic)

    def add(self, entry: Entry, wer: ErrorRate | None, *, cached: bool) -> None:
        wer = wer or ErrorRate()
        self.add_done(wer.errors, wer.reference_length, cached=cached)
        self.failed += entry.status == "failed"
        self.pending += entry.status == "pending"
        self.worth_retrying += entry.problem is not None and entry.problem.cause in TRANSIENT

    def add_done(self, errors: int, words: int, *, cached: bool) -> None:
        self.done += 1
        self.cached += cached
        self.wer = ErrorRate(self.wer.errors + errors, self.wer.reference_length + words)

    @property
    def seconds_left(self) -> float | None:
        """From the pace of real requests alone: cache hits say nothing about it."""
        asked = self.done - self.cached
        if self.done == self.total:
            return 0
        if not asked:
            return None
        left = min(self.to_ask - asked, self.total - self.done)
        return left * (time.monotonic() - self.started) / asked


Display = Callable[[Sequence[Tally]], AbstractContextManager[object]]
"""Shows the tallies for as long as it is entered."""
