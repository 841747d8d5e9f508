"""Hashing audio files, and reading them only while they still have that hash."""

import hashlib
import io
import os
import zlib
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO

from msgspec.structs import replace

from csbench.errors import AudioError, counted
from csbench.records import AudioInfo, AudioSource, Record

SMALL_BYTES = 4 << 20
"""A file of up to this size is held in memory. A larger one is read as it is needed."""
MIX = "mix-"
_BLOCK = 1 << 16


class Stamp(Record, frozen=True):
    """A file's size and times. A write nearly always changes them, so they can save a rehash."""

    path: str
    size: int
    modified: int
    changed: int


def file_hash(path: str) -> str:
    """Return a file's SHA-256. Raises AudioError if it is no regular file, or can't be read."""
    try:
        if not S_ISREG(Path(path).stat().st_mode):  # a device or a pipe may never end
            raise AudioError("it is not a file")
        digest = hashlib.sha256()
        for block in _blocks(path):
            digest.update(block)
        return digest.hexdigest()
    except FileNotFoundError:
        raise AudioError("there is no such file") from None
    except (OSError, ValueError) as error:
        raise AudioError(f"it can't be read ({error})") from None


def source_hash(source: AudioSource, hash_of_file: str) -> str:
    """Return the hash of a source's stretch: that of its file, joined with any bounds."""
    if source.is_whole:
        return hash_of_file
    bounded = f"{plain_hash(hash_of_file)}:{source.start_ms}:{source.end_ms}"
    return hashlib.sha256(bounded.encode()).hexdigest()


def as_heard(info: AudioInfo, channel: int | None) -> AudioInfo:
    """Describe one channel of checked audio, or their mix. Raises AudioError if it has none such.

    Audio that is not just what its file says gets a prefix to its hash, and so has keys of its own.

    >>> stereo = AudioInfo("9f", 1000, "wav", channels=2)
    >>> as_heard(stereo, 1).hash, as_heard(stereo, None).hash
    ('channel1-9f', 'mix-9f')
    """
    if channel is not None and not 0 <= channel < info.channels:
        raise no_channel(channel, info.channels)
    if info.channels == 1 and not info.remarks:
        return info
    prefix = "mended-" if {"understated", "other track"} & set(info.remarks) else ""
    if info.channels > 1:
        prefix += MIX if channel is None else f"channel{channel}-"
    if prefix.endswith(MIX):
        info = replace(info, remarks=(*info.remarks, "mixed"))
    return replace(info, hash=prefix + info.hash, extension=None) if prefix else info


def no_channel(channel: int, count: int) -> AudioError:
    return AudioError(f"it has only {counted(count, 'channel')}, and the clip needs {channel + 1}")


def plain_hash(audio_hash: str) -> str:
    """Return a hash without the prefix of `as_heard`: the `source_hash` that it was made from."""
    return audio_hash.rpartition("-")[2]


def stamp(path: str) -> Stamp:
    with _read_errors(path):
        stat = os.stat(path)  # noqa: PTH116
    return Stamp(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def read_unchanged(source: AudioSource, expected_hash: str) -> bytes:
    """Return the bytes of the source's file, or raise AudioError if its hash has changed.

    Otherwise an answer would be cached under the hash of audio that the provider never heard.
    """
    with _read_errors(source.path):
        data = Path(source.path).read_bytes()
    if source_hash(source, hashlib.sha256(data).hexdigest()) != plain_hash(expected_hash):
        raise _changed(source.path)
    return data


def open_unchanged(source: AudioSource, expected_hash: str) -> BinaryIO:
    """As `read_unchanged`, for a file of any size: a read that meets a change raises AudioError.

    A process hashes a large file once, however many stretches are cut from it.
    """
    stamped = stamp(source.path)
    if stamped.size <= SMALL_BYTES:
        return io.BytesIO(read_unchanged(source, expected_hash))
    with _read_errors(source.path):
        hash_of_file, checksums = _hash_and_checksums(stamped)
        if source_hash(source, hash_of_file) != plain_hash(expected_hash):
            raise _changed(source.path)
        return _CheckedFile(source.path, checksums)


@lru_cache(maxsize=4096)
def _hash_and_checksums(stamped: Stamp) -> tuple[str, "array[int]"]:
    """Return the file's hash and, from the same reading, a checksum of each block."""
    digest, checksums = hashlib.sha256(), array("I")
    for block in _blocks(stamped.path):
        digest.update(block)
        checksums.append(zlib.crc32(block))
    return digest.hexdigest(), checksums


class _CheckedFile(io.BufferedReader):
    """A file whose `read` checks each block against its checksum before returning any of it."""

    def __init__(self, path: str, checksums: "array[int]") -> None:
        super().__init__(io.FileIO(path))
        self._checksums = checksums
        self._number, self._block = -1, b""

    def read(self, size: int | None = -1, /) -> bytes:
        start = self.tell()
        wanted = len(self._checksums) * _BLOCK if size is None or size < 0 else size
        last = min(-(-(start + wanted) // _BLOCK), len(self._checksums))
        blocks = b"".join(map(self._checked, range(start // _BLOCK, last)))
        data = blocks[start % _BLOCK :][:wanted]
        self.seek(start + len(data))
        return data

    def _checked(self, number: int) -> bytes:
        if number != self._number:
            with _read_errors(self.name):
                self.seek(number * _BLOCK)
                block = super().read(_BLOCK)
            if zlib.crc32(block) != self._checksums[number]:
                raise _changed(self.name)
            self._number, self._block = number, block
        return self._block


def _blocks(path: str) -> Iterator[bytes]:
    with Path(path).open("rb", buffering=_BLOCK) as file:
        while block := file.read(_BLOCK):
            yield block


@contextmanager
def _read_errors(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AudioError(f"{path} can't be read ({error.strerror})") from None


def _changed(path: str) -> AudioError:
    return AudioError(f"{path} changed during the run")
