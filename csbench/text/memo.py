"""Remembering a function's results, at the speed of a dictionary."""

from collections.abc import Callable, Iterable
from functools import lru_cache, reduce
from operator import iadd
from typing import TypeVar, TypeVarTuple

Key = TypeVar("Key")
Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")


class Memo(dict[Key, Value]):
    """A dictionary that makes its missing values, and starts afresh once it has `limit` of them.

    >>> Memo(str.upper)["a"]
    'A'
    """

    def __init__(self, make: Callable[[Key], Value], limit: int = 200_000) -> None:
        self._make = make
        self._limit = limit

    def __missing__(self, key: Key) -> Value:
        if len(self) >= self._limit:
            self.clear()
        value = self[key] = self._make(key)
        return value


def concatenated(parts: Iterable[tuple[Value, ...]]) -> list[Value]:
    """Return the parts' items in one list. It is quicker than `itertools.chain` on tiny parts."""
    return reduce(iadd, parts, [])


def remember_last(function: Callable[[*Arguments], Value]) -> Callable[[*Arguments], Value]:
    """Return `function` with a cache of its last result alone, which may be ten hours of text.

    Arguments that can't be hashed could be changed in place, so their result isn't kept.
    """
    cached: Callable[..., Value] = lru_cache(maxsize=1)(function)

    def call(*arguments: *Arguments) -> Value:
        try:
            return cached(*arguments)
        except TypeError:
            return function(*arguments)

    return call
