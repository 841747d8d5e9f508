"""How far a run has got."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import msgspec

from csbench.records import Status
from csbench.scoring.counts import ErrorRate

log = logging.getLogger("csbench")

_NOTICE_EVERY_SECONDS = 10


class Tally(msgspec.Struct):
    """One provider's trials in this run. The runner updates it, and a display reads it."""

    provider: str
    total: int = 0
    to_ask: int = 0
    done: int = 0
    cached: int = 0
    failed: int = 0
    pending: int = 0
    wer: ErrorRate = ErrorRate()
    started: float = msgspec.field(default_factory=time.monotonic)

    def add(self, status: Status, errors: int, words: int, *, cached: bool) -> None:
        self.done += 1
        self.cached += cached
        self.failed += status == "failed"
        self.pending += status == "pending"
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


def counter(total: int) -> Callable[[], None]:
    """Return a function to call for each item that is done. Now and then it says how many are."""
    done, noticed = 0, time.monotonic()

    def count() -> None:
        nonlocal done, noticed
        done += 1
        if time.monotonic() - noticed > _NOTICE_EVERY_SECONDS:
            log.info("Done %s of %s.", f"{done:,}", f"{total:,}")
            noticed = time.monotonic()

    return count
