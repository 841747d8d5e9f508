"""Sending a large request without holding it in memory."""

import threading
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from itertools import islice

import httpx
from anyio import to_thread

from csbench.audio.identity import SMALL_BYTES
from csbench.errors import AudioError

_CHUNKS_AT_ONCE = 16  # of httpx's, which makes a megabyte


@asynccontextmanager
async def body_ready(request: httpx.Request) -> AsyncIterator[None]:
    """A small body is encoded now, since that is our time and not the provider's."""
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
        """Leave the file to the next attempt, and raise what aiohttp took for a network's fault."""
        with self._reading:
            self._chunks = iter(())
        if self._error:
            raise self._error
