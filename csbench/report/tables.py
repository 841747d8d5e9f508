"""Tables and figures as plain text, for the terminal and for Markdown alike."""

from collections.abc import Mapping, Sequence

from csbench.records import CLEAN, Record
from csbench.report.summary import Comparison, Figure, System
from csbench.scoring.counts import Counts

MISSING = "–"


class Table(Record, frozen=True):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns, from the left, hold text. The rest hold figures."""

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[str]], text_columns: int = 1) -> "Table":
        return cls(list(columns), list(zip(*columns.values(), strict=True)), text_columns)


Block = Table | str
"""A table or a paragraph."""


def label(system: System | tuple[str, str]) -> str:
    provider, condition = (
        (system.provider, system.condition) if isinstance(system, System) else system
    )
    return provider if condition == CLEAN else f"{provider} under {condition}"


def percent(counts: Counts | None) -> str:
    return MISSING if counts is None or counts.rate is None else f"{counts.rate:.1%}"


def milliseconds(value: float | None) -> str:
    return MISSING if value is None else f"{value:,.0f} ms"


def with_interval(figure: Figure | None) -> str:
    """`12.3% (10.1–14.9)`."""
    if figure is None or figure.counts.rate is None:
        return MISSING
    scale, digits, unit = _UNITS[figure.counts.figure]
    shown = f"{figure.counts.rate * scale:,.{digits}f}{unit}"
    if figure.interval is None:
        return shown
    low, high = (
        f"{end * scale:,.{digits}f}" if end * scale < 1e4 else "∞" for end in figure.interval
    )
    return f"{shown} ({low}–{high})"


def difference(comparison: Comparison, figure: str = "rate") -> str:
    """`+1.2 points (-0.3 to +2.7)`."""
    scale, digits, unit = _UNITS[figure]
    ends = [end * scale for end in comparison.interval or ()]
    shown = f"{comparison.difference * scale:+,.{digits}f}{unit.replace('%', ' points')}"
    return f"{shown} ({ends[0]:+,.{digits}f} to {ends[1]:+,.{digits}f})" if ends else shown


_UNITS = {
    "rate": (100, 1, "%"),
    "meanMs": (1, 0, " ms"),
    "wordsPerClip": (1, 1, ""),
    "wordsPerMinute": (1, 1, ""),
}
