"""A sequence that is kept in a temporary file, so that a manifest need not fit in memory."""

import pickle
import weakref
from collections.abc import Iterable, Iterator
from itertools import islice
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Generic, TypeVar

import msgspec

from csbench.errors import StorageError

T = TypeVar("T")

_BATCH = 100  # items
_IN_MEMORY = 1 << 22  # bytes


class Spool(Generic[T]):
    """Store all of `items`, which are of type `kind`, to be iterated any number of times.

    A few megabytes stay in memory. The file is deleted along with the spool.

    >>> squares = Spool(int, (n * n for n in range(4)))
    >>> list(squares), sum(squares)
    ([0, 1, 4, 9], 14)
    """

    def __init__(self, kind: type[T], items: Iterable[T]) -> None:
        self._decoder = msgspec.msgpack.Decoder(list[kind])  # type: ignore[valid-type]
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts: list[int] = []
        remaining = iter(items)
        while batch := list(islice(remaining, _BATCH)):
            self._write(batch)

    def __iter__(self) -> Iterator[T]:
        for start in self._starts:
            self._file.seek(start)
            batch = pickle.load(self._file)
            yield from self._decoder.decode(batch) if isinstance(batch, bytes) else batch

    def _write(self, batch: list[T]) -> None:
        # MessagePack is several times faster than pickle, but has no room for an integer of
        # over 64 bits, or for a file's name that isn't UTF-8.
        try:
            packed: object = msgspec.msgpack.encode(batch)
        except (OverflowError, UnicodeEncodeError):
            packed = batch
        self._starts.append(self._file.tell())
        try:
            pickle.dump(packed, self._file)
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"a temporary file can't be written in {gettempdir()} ({error.strerror}). "
                "Make room there, or set TMPDIR to another folder"
            ) from None
