"""What each chart shows. assets/charts.js decides how."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from csbench.analysis.statistics import Estimate
from csbench.analysis.summary import Comparison, Figure, Robustness, Summary, System
from csbench.records import CLEAN, Record
from csbench.report.tables import Block, are_rivals, first_condition, marked, pair, under, where

_MOST_ROWS = 24
WER_AXIS = "Word error rate, %"


class Point(Record, frozen=True, omit_defaults=False):
    series: str
    label: str
    value: float
    interval: tuple[float, float] | None = None
    x: float | None = None


class Chart(Record, frozen=True, omit_defaults=False):
    kind: Literal[
        "intervals", "differences", "draws", "changes", "scatter", "paths", "curves", "heatmap"
    ]
    title: str
    axis: str
    points: list[Point]
    x_axis: str = ""
    reach: float = 0
    """Its axis goes at least this far, so that charts which stand side by side compare."""


Part = tuple[str, Sequence[Block | Chart]]
"""A heading, which may be empty, and what stands under it."""


def point(
    series: str, name: str, found: Estimate | Figure, x: float | None = None, scale: int = 100
) -> Point:
    value = found.value if isinstance(found, Estimate) else found.counts.rate or 0
    ends = found.interval
    return Point(series, name, scale * value, ends and (scale * ends[0], scale * ends[1]), x)


def worth_drawing(*charts: Chart) -> list[Chart]:
    """One point compares nothing, and a great many rows read better as a table."""
    return [
        chart
        for chart in charts
        if len(chart.points) > 1
        and (chart.kind == "scatter" or len({p.label for p in chart.points}) <= _MOST_ROWS)
    ]


def headline(summary: Summary) -> list[Chart]:
    """Every condition while the dots are few enough to tell apart, and else the first."""
    rated = _rated(summary.systems)
    conditions = {system.condition for system, _ in rated}
    if 1 < len(conditions) <= _MOST_ROWS // 2 and len(rated) <= _MOST_ROWS:
        points = [point(marked(system), system.condition, wer) for system, wer in rated]
        return worth_drawing(Chart("intervals", "Word error rate", WER_AXIS, points))
    first, rated = _baseline(summary)
    rated.sort(key=lambda each: each[1].counts.rate or 0)
    points = [point(system.provider, marked(system), wer) for system, wer in rated]
    title = f"Word error rate {where(first)}" if conditions != {CLEAN} else "Word error rate"
    return worth_drawing(Chart("intervals", title, WER_AXIS, points))


def differences(summary: Summary) -> list[Chart]:
    """All the pairs if they are few, else those in the first condition, else its leader's."""
    found = [each for each in summary.comparisons if each.metric.name == "wer" and each.interval]
    first, rated = _baseline(summary)
    title = "Paired differences"
    if len(found) > _MOST_ROWS:
        found = [each for each in found if are_rivals(each, first)]
        title += f" {where(first)}"
    if len(found) > _MOST_ROWS:
        best = min(rated, key=lambda each: each[1].counts.rate or 0)[0].provider
        found = [_led_by(best, c) for c in found if best in (c.first[0], c.second[0])]
        title += ", from the lowest WER"
    points = [
        point(
            "beyond chance" if each.verdict.endswith("better") else "too close to call",
            pair(each),
            Estimate(each.difference, each.interval),
        )
        for each in found
    ]
    axis = "Difference in WER, in points; below zero, the first is better"
    return worth_drawing(Chart("differences", title, axis, points))


def _led_by(provider: str, found: Comparison) -> Comparison:
    if found.first[0] == provider:
        return found
    ends = found.interval and (-found.interval[1], -found.interval[0])
    sides = {"first": found.second, "second": found.first}
    return replace(found, **sides, difference=-found.difference, interval=ends)


def trade_offs(summary: Summary) -> list[Chart]:
    first, rated = _baseline(summary)
    speed = [
        point(s.provider, f"timed as {s.latency_ms.kind}", wer, s.latency_ms.p50)
        for s, wer in rated
        if s.latency_ms
    ]
    cost = [
        point(s.provider, "list price", wer, 1000 * s.cost_usd / s.answered)
        for s, wer in rated
        if s.cost_usd is not None and s.answered
    ]
    cost = cost if any(each.x for each in cost) else []
    return worth_drawing(
        Chart(
            "scatter",
            f"Errors against latency{under(first)}",
            WER_AXIS,
            speed,
            "Median latency, ms",
        ),
        Chart(
            "scatter",
            f"Errors against cost{under(first)}",
            WER_AXIS,
            cost,
            "US dollars for 1,000 clips",
        ),
    )


def code_switching(summary: Summary) -> list[Chart]:
    fields = ("wer_by_language", "pier", "near_switch", "away_from_switch")
    first, rated = _baseline(summary)
    points = [
        point(system.provider, figure.metric.label, figure)
        for system, _ in rated
        for figure in system.figures.values()
        if figure.metric.field in fields and figure.counts.rate is not None
    ]
    title = f"Errors by language and around switches{under(first)}"
    return worth_drawing(Chart("intervals", title, "Error rate, %", points))


def heat_map(found: Robustness) -> list[Chart]:
    paired = all(each.werd for each in found.categories)
    points = [
        point(each.provider, each.name, figure)
        for each in found.categories
        if (figure := each.werd if paired else each.wer)
    ]
    if paired:
        title, axis = "What each kind of condition costs", "Points of WER added to clean audio's"
    else:
        title, axis = "WER by kind of condition", WER_AXIS
    return worth_drawing(Chart("heatmap", title, axis, points))


def stability(found: Robustness) -> list[Chart]:
    points = [
        point(each.provider, each.condition, Estimate(wer, None))
        for each in found.stability
        for wer in each.wer_by_draw
    ]
    return worth_drawing(Chart("draws", "WER of each draw", WER_AXIS, points))


def disparity(summary: Summary, found: Robustness) -> list[Chart]:
    first = _baseline(summary)[0]
    points = [
        point(e.provider, f"{e.field}: {e.group} against {e.against}", e.log_wer_ratio, scale=1)
        for e in found.disparity
        if e.condition == first
    ]
    title = f"Disparity {where(first)}"
    if len({each.label for each in points}) == 1:  # so the rows can name the providers
        title += f", by {points[0].label}"
        points = [replace(each, label=each.series) for each in points]
    axis = "log₂ of the WER ratio; above zero, the first group is heard worse"
    return worth_drawing(Chart("differences", title, axis, points))


def severities(summary: Summary) -> Iterator[Chart]:
    rated = _rated(summary.systems)
    clean = [point(s.provider, CLEAN, wer, 0) for s, wer in rated if s.condition == CLEAN]
    families = defaultdict(list)
    for system, wer in rated:
        name, _, level = system.condition.partition(":")
        if level.isdecimal():
            families[name].append(point(system.provider, system.condition, wer, int(level)))
    reach = min(100, max((each.value for own in families.values() for each in own), default=0))
    for name, points in families.items():
        if len({each.x for each in points}) > 1:
            ordered = clean + sorted(points, key=lambda each: each.x or 0)
            yield Chart("curves", f"{name}, by severity", WER_AXIS, ordered, "Severity", reach)


def _baseline(summary: Summary) -> tuple[str, list[tuple[System, Figure]]]:
    """The first condition that has a WER, and its providers."""
    rated = _rated(summary.systems)
    first = first_condition([system for system, _ in rated])
    return first, [each for each in rated if each[0].condition == first]


def _rated(systems: Iterable[System]) -> list[tuple[System, Figure]]:
    rated = [(s, s.figures["wer"]) for s in systems if s.wer and s.wer.rate is not None]
    return sorted(rated, key=lambda each: each[0].condition != CLEAN)
