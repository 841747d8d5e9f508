"""Cutting off replies that have no end, in memory that doesn't grow with the concurrency."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from csbench.providers.failure import Cause, Failure

LIMIT_BYTES = 256 << 20


class Intake:
    """What one provider's unfinished replies hold. One alone may have all of the limit.

    Past the limit, a reply is cut off only if it has more than its share, so short ones arrive.
    """

    def __init__(self) -> None:
        self._bytes = 0
        self._replies = 0

    @contextmanager
    def reply(self, expected_bytes: float = 0) -> Iterator[Callable[[int], None]]:
        """Gives the function that counts its bytes. What is expected of it is always let in."""
        own = 0

        def count(more: int) -> None:
            nonlocal own
            own += more
            self._bytes += more
            if self._bytes > LIMIT_BYTES and own > max(LIMIT_BYTES / self._replies, expected_bytes):
                raise Failure(Cause.REJECTED, f"the reply went on past {own / 2**20:,.0f} MB")

        self._replies += 1
        try:
            yield count
        finally:
            self._replies -= 1
            self._bytes -= own
