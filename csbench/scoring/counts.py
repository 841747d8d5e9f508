"""Metrics are counts that add. Every rate is derived from a sum of them, never averaged."""

from collections.abc import Sequence
from typing import Any, Self

import msgspec

from csbench.records import Json, Record


class Counts(Record, frozen=True, omit_defaults=False):
    """A metric's counts for one clip or for many."""

    @property
    def ratio(self) -> tuple[float, float]:
        """The numerator and the denominator of the rate."""
        raise NotImplementedError

    @property
    def rate(self) -> float | None:
        """A fraction, which may exceed 1. None where there is nothing to divide by."""
        numerator, denominator = self.ratio
        return numerator / denominator if denominator else None

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        """The sum of any number of counts."""
        columns = zip(*map(msgspec.structs.astuple, parts), strict=True)
        return cls(*map(_total, columns))

    def __add__(self, other: Self) -> Self:
        return self.total([self, other])

    def as_json(self) -> Json:
        return {"rate": self.rate, **msgspec.to_builtins(self)}


class ErrorRate(Counts, frozen=True):
    errors: int = 0
    reference_length: int = 0

    @property
    def ratio(self) -> tuple[float, float]:
        return self.errors, self.reference_length


def _total(column: Sequence[Any]) -> Any:
    return sum(column)
