"""Tables and figures as plain text, for the terminal and for Markdown alike."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from csbench.analysis.summary import Comparison, Figure, System
from csbench.errors import counted
from csbench.records import CLEAN, Record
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
    return provider + under(condition)


def coverage(system: System) -> str:
    """`3 of 10 clips`, or nothing if its figures are about the whole dataset."""
    is_whole = system.covered == system.dataset_clips
    return "" if is_whole else f"{system.covered:,} of {counted(system.dataset_clips, 'clip')}"


def marked(system: System) -> str:
    """Its provider's name, with its coverage if that is partial."""
    return f"{system.provider} ({part})" if (part := coverage(system)) else system.provider


def under(condition: str) -> str:
    return "" if condition == CLEAN else f" under {condition}"


def where(condition: str) -> str:
    return "on clean audio" if condition == CLEAN else f"under {condition}"


def pair(comparison: Comparison, joint: str = "less") -> str:
    """What the two sides share is said once."""
    (first, condition), (second, other) = comparison.first, comparison.second
    if first == second:
        return f"{first}{under(condition)} {joint} {other}"
    return f"{first} {joint} {second}{under(condition).replace(' ', ', ', 1)}"


def name_columns(keys: Iterable[tuple[str, str]], title: str = "Provider") -> dict[str, list[str]]:
    """The providers, and their conditions too if those differ."""
    listed = list(keys)
    providers, conditions = ([key[at] for key in listed] for at in (0, 1))
    if len(set(conditions)) > 1:
        return {title: providers, "Condition": conditions}
    return {title + "".join(map(under, conditions[:1])): providers}


def first_condition(systems: Sequence[System]) -> str:
    """The one that a table with no room for conditions is about."""
    conditions = [system.condition for system in systems] or [CLEAN]
    return CLEAN if CLEAN in conditions else conditions[0]


def are_rivals(comparison: Comparison, condition: str) -> bool:
    """Whether it sets two providers against each other under this condition."""
    return comparison.first[1] == comparison.second[1] == condition


def percent(counts: Counts | None) -> str:
    return as_percent(None if counts is None else counts.rate)


@lru_cache(4096)  # the rates of a long table repeat
def as_percent(rate: float | None) -> str:
    return MISSING if rate is None else f"{rate:.1%}"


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
