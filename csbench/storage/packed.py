"""Holding very many records in little memory."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import TypeVar, overload

import msgspec

T = TypeVar("T")

_BLOCK = 256  # unpacking one holds up the event loop for under a millisecond
_PLAIN_BLOCKS = 40


class Packed(Sequence[T]):
    """It only grows. Past the first 10,000, records are kept compressed, so read them in order."""

    def __init__(self, kind: type[T], records: Iterable[T] = ()) -> None:
        self._kind = kind
        self._blocks: list[list[T] | bytes] = []
        self._last: list[T] = []
        self.extend(records)

    def append(self, record: T) -> None:
        self._last.append(record)
        if len(self._last) == _BLOCK:
            is_plain = len(self._blocks) < _PLAIN_BLOCKS
            self._blocks.append(self._last if is_plain else _packed(self._last))
            self._last = []

    def extend(self, records: Iterable[T]) -> None:
        for record in records:
            self.append(record)

    def take(self, positions: Iterable[int]) -> Iterator[T]:
        for number, some in groupby(positions, lambda position: position // _BLOCK):
            block = self._block(number)
            yield from (block[position % _BLOCK] for position in some)

    def __len__(self) -> int:
        return _BLOCK * len(self._blocks) + len(self._last)

    def __iter__(self) -> Iterator[T]:
        for number in range(len(self._blocks) + 1):
            yield from self._block(number)

    @overload
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> list[T]: ...
    def __getitem__(self, at: int | slice) -> T | list[T]:
        positions = range(len(self))[at]
        if isinstance(positions, int):
            return next(self.take([positions]))
        return list(self.take(positions))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def _block(self, number: int) -> list[T]:
        block = self._blocks[number] if number < len(self._blocks) else self._last
        if isinstance(block, list):
            return block
        return msgspec.msgpack.decode(zlib.decompress(block), type=list[self._kind])  # type: ignore[name-defined]


class PackedById(Mapping[str, T]):
    """For records that are read in any order. Past the first 10,000, each is kept as JSON."""

    def __init__(self, kind: type[T], records: Iterable[tuple[str, T]]) -> None:
        self._decode = msgspec.json.Decoder(kind).decode
        self._held: dict[str, T | bytes] = {}
        for key, record in records:
            is_plain = len(self._held) < _BLOCK * _PLAIN_BLOCKS
            self._held[key] = record if is_plain else msgspec.json.encode(record)

    def __getitem__(self, key: str) -> T:
        held = self._held[key]
        return self._decode(held) if isinstance(held, bytes) else held

    def __contains__(self, key: object) -> bool:
        return key in self._held

    def __iter__(self) -> Iterator[str]:
        return iter(self._held)

    def __len__(self) -> int:
        return len(self._held)

    def __eq__(self, other: object) -> bool:
        """In the same order, too."""
        return isinstance(other, PackedById) and [*self._held.items()] == [*other._held.items()]


def _packed(records: list[T]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(records), 1)


def in_parts(items: Iterable[T], size: int = 2048) -> Iterator[list[T]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    rest = iter(items)
    while part := list(islice(rest, size)):
        yield part
