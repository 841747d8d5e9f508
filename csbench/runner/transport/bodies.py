"""Sending and receiving bodies in bounded memory, whatever their size and the concurrency."""

import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from itertools import islice

import httpx
from anyio import to_thread

from csbench.audio.identity import SMALL_BYTES
from csbench.errors import AudioError
from csbench.providers.failure import Cause, Failure

_CHUNKS_AT_ONCE = 16  # of httpx's, which makes a megabyte
LIMIT_BYTES = 256 << 20


class ReplyLimit:
    """Cuts off endless replies, by one limit on all that a provider's unfinished replies hold.

    Past the limit, a reply is cut off only if it has more than its share, so short ones arrive.
    """

    def __init__(self) -> None:
        self._bytes = 0
        self._replies = 0

    @contextmanager
    def reply(self, expected_bytes: float = 0) -> Iterator[Callable[[int], None]]:
        """Give a function that counts one reply's bytes, and raises `Failure` if they are too many.

        The reply may always have `expected_bytes`.
        """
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


@asynccontextmanager
async def body_ready(request: httpx.Request) -> AsyncIterator[None]:
    """Prepare a request's body: encode a small one now, and have threads read a large one.

    Encoding is our time and not the provider's, so it comes before the clock starts.
    """
    stream = request.stream
    is_large = int(request.headers.get("content-length", 0)) > SMALL_BYTES
    if not (is_large and isinstance(stream, httpx.SyncByteStream)):
        await request.aread()
        yield
        return
    request.stream = body = _ReadInThreads(stream)
    try:
        yield
    finally:
        body.stop()


class _ReadInThreads(httpx.AsyncByteStream):
    """A body that is read from disk as it is sent, off the event loop."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks: Iterator[bytes] = iter(chunks)
        self._reading = threading.Lock()
        self._error: AudioError | None = None

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while chunk := await to_thread.run_sync(self._read):
            yield chunk

    def _read(self) -> bytes:
        with self._reading:
            try:
                return b"".join(islice(self._chunks, _CHUNKS_AT_ONCE))
            except AudioError as error:
                self._error = error
                raise

    def stop(self) -> None:
        """Stop reading, so that a retry can have the file. Raise an AudioError that aiohttp hid."""
        with self._reading:
            self._chunks = iter(())
        if self._error:
            raise self._error
