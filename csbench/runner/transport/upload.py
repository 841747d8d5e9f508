"""A request's audio, made ready to send. Short audio is held in memory, and long audio on disk."""

import io
import mmap
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from anyio import to_thread

from csbench.audio.identity import SMALL_BYTES, open_unchanged, read_unchanged, stamp
from csbench.audio.scratch import scratch_folder
from csbench.errors import AudioError
from csbench.executors import in_pool
from csbench.providers.failure import Cause, Failure
from csbench.providers.remote import Remote, Upload
from csbench.providers.streaming import Streaming
from csbench.records import AudioSource
from csbench.runner.transport.backend import Request

Pcm = bytes | mmap.mmap
_Write = Callable[[AudioSource, str, BinaryIO], None]
_SHORT_MS = 60_000


@asynccontextmanager
async def upload_for(provider: Remote, request: Request, pool: Executor) -> AsyncIterator[Upload]:
    """The file as it is where the vendor takes it, else as FLAC, which may also make it fit."""
    limit_mb = provider.settings.max_upload_mb or provider.max_upload_mb
    most, extension = limit_mb * 2**20, request.audio.extension
    async with AsyncExitStack() as stack:
        audio, size = None, 0
        if extension and extension in provider.extensions:
            audio, size = await to_thread.run_sync(_as_it_is, request, most, stack)
        if audio is None and (not size or extension == "wav"):
            converting = _converted(request, partial(_write_flac, most), pool)
            audio, extension = await stack.enter_async_context(converting), "flac"
        if audio is None or _size(audio) > most:
            found = f"it is {size / 2**20:,.1f} MB" if size else "it has to be converted"
            raise Failure(
                Cause.TOO_LARGE,
                f"not sent: {found}{'' if audio is None else ', too large even as FLAC'}, "
                f"and the limit is {limit_mb:g} MB (max_upload_mb in the config)",
            )
        assert extension
        yield Upload(audio, extension)


@asynccontextmanager
async def pcm_for(provider: Streaming, request: Request, pool: Executor) -> AsyncIterator[Pcm]:
    """Mono in 16 bits, padded with silence to the shortest length."""
    rate = provider.sample_rate
    async with _converted(request, partial(_write_pcm, rate), pool) as audio:
        if isinstance(audio, bytes):
            yield audio.ljust(2 * (rate * provider.shortest_ms // 1000), b"\0")
        else:
            with mmap.mmap(audio.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                yield mapped


def _as_it_is(
    request: Request, most: float, stack: AsyncExitStack
) -> tuple[bytes | BinaryIO | None, int]:
    """The file and its size. One that is too large isn't read."""
    size = stamp(request.source.path).size
    if size > most:
        return None, size
    if size <= SMALL_BYTES:
        return read_unchanged(request.source, request.audio.hash), size
    return stack.enter_context(open_unchanged(request.source, request.audio.hash)), size


@asynccontextmanager
async def _converted(
    request: Request, write: _Write, pool: Executor
) -> AsyncIterator[bytes | BinaryIO]:
    source, audio_hash = request.source, request.audio.hash
    if request.audio.duration_ms <= _SHORT_MS:
        yield await in_pool(pool, _in_memory, write, source, audio_hash)
        return
    async with AsyncExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder())
            await in_pool(pool, _on_disk, write, source, audio_hash, path := folder / "audio")
            audio = await to_thread.run_sync(_taken, path, stack)
        except OSError as error:
            raise AudioError(
                f"it can't be converted in {tempfile.gettempdir()} ({error.strerror}). "
                "Set TMPDIR to a folder with room"
            ) from None
        yield audio


def _taken(path: Path, stack: AsyncExitStack) -> bytes | BinaryIO:
    if path.stat().st_size <= SMALL_BYTES:
        return path.read_bytes()
    file = stack.enter_context(path.open("rb"))
    with suppress(PermissionError):  # on Windows. Elsewhere, even a kill now leaves nothing.
        path.unlink()
    return file


def _size(audio: bytes | BinaryIO) -> int:
    return len(audio) if isinstance(audio, bytes) else os.fstat(audio.fileno()).st_size


def _in_memory(write: _Write, source: AudioSource, audio_hash: str) -> bytes:
    write(source, audio_hash, buffer := io.BytesIO())
    return buffer.getvalue()


def _on_disk(write: _Write, source: AudioSource, audio_hash: str, path: Path) -> None:
    with path.open("wb") as file:
        write(source, audio_hash, file)


def _write_flac(most: float, source: AudioSource, audio_hash: str, file: BinaryIO) -> None:
    from csbench.audio.encode import write_flac  # only workers pay for PyAV

    write_flac(source, audio_hash, file, most)


def _write_pcm(rate: int, source: AudioSource, audio_hash: str, file: BinaryIO) -> None:
    from csbench.audio.encode import write_pcm16

    write_pcm16(source, audio_hash, rate, file)
