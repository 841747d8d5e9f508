"""What each chart shows. assets/charts.js decides how."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from csbench.records import CLEAN, Record
from csbench.report.summary import Figure, Robustness, Summary, System
from csbench.report.tables import Block, label
from csbench.scoring.statistics import Estimate

_MOST_ROWS = 24
WER_AXIS = "Word error rate, %"


class Point(Record, frozen=True, omit_defaults=False):
    series: str
    label: str
    value: float
    interval: tuple[float, float] | None = None
    x: float | None = None


class Chart(Record, frozen=True, omit_defaults=False):
    kind: Literal["intervals", "differences", "scatter", "paths", "curves", "heatmap"]
    title: str
    axis: str
    points: list[Point]
    x_axis: str = ""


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
    rated = _rated(summary.systems)
    if not 1 < len({system.condition for system, _ in rated}) <= _MOST_ROWS // 2:
        rated = sorted(_baseline(summary), key=lambda each: each[1].counts.rate or 0)
        points = [point(system.provider, label(system), wer) for system, wer in rated]
    else:
        points = [point(system.provider, system.condition, wer) for system, wer in rated]
    return worth_drawing(Chart("intervals", "Word error rate", WER_AXIS, points))


def differences(summary: Summary) -> list[Chart]:
    found = [each for each in summary.comparisons if each.metric.name == "wer" and each.interval]
    if len(found) > _MOST_ROWS // 2:
        found = [each for each in found if each.first[1] == CLEAN]
    points = [
        point(
            "beyond chance" if each.verdict.endswith("better") else "too close to call",
            f"{each.first[0]}: {each.first[1]} less {each.second[1]}"
            if each.first[0] == each.second[0]
            else f"{label(each.first)} less {label(each.second)}",
            Estimate(each.difference, each.interval),
        )
        for each in found
    ]
    axis = "Difference in WER, in points; below zero, the first is better"
    return worth_drawing(Chart("differences", "Paired differences", axis, points))


def trade_offs(summary: Summary) -> list[Chart]:
    rated = _baseline(summary)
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
        Chart("scatter", "Errors against latency", WER_AXIS, speed, "Median latency, ms"),
        Chart("scatter", "Errors against cost", WER_AXIS, cost, "US dollars for 1,000 clips"),
    )


def code_switching(summary: Summary) -> list[Chart]:
    fields = ("wer_by_language", "pier", "near_switch", "away_from_switch")
    points = [
        point(system.provider, figure.metric.label, figure)
        for system, _ in _baseline(summary)
        for figure in system.figures.values()
        if figure.metric.field in fields and figure.counts.rate is not None
    ]
    title = "Errors by language and around switches"
    return worth_drawing(Chart("intervals", title, "Error rate, %", points))


def robustness(summary: Summary, found: Robustness) -> list[Chart]:
    paired = all(each.werd for each in found.categories)
    heat = [
        point(each.provider, each.name, figure)
        for each in found.categories
        if (figure := each.werd if paired else each.wer)
    ]
    draws = [
        point(each.provider, each.condition, Estimate(wer, None))
        for each in found.stability
        for wer in each.wer_by_draw
    ]
    first = {system.condition for system, _ in _baseline(summary)}
    groups = [
        point(e.provider, f"{e.field}: {e.group} against {e.against}", e.log_wer_ratio, scale=1)
        for e in found.disparity
        if e.condition in first
    ]
    heat_axis = "Points of WER added" if paired else WER_AXIS
    ratio_axis = "log₂ of the WER ratio; above zero, the first group is heard worse"
    return worth_drawing(
        Chart("heatmap", "What each kind of condition costs", heat_axis, heat),
        *_severities(summary),
        Chart("intervals", "Stability: one dot for each draw", WER_AXIS, draws),
        Chart("differences", f"Disparity between groups ({''.join(first)})", ratio_axis, groups),
    )


def _severities(summary: Summary) -> Iterator[Chart]:
    rated = _rated(summary.systems)
    clean = [point(s.provider, CLEAN, wer, 0) for s, wer in rated if s.condition == CLEAN]
    families = defaultdict(list)
    for system, wer in rated:
        name, _, level = system.condition.partition(":")
        if level.isdecimal():
            families[name].append(point(system.provider, system.condition, wer, int(level)))
    for name, points in families.items():
        if len({each.x for each in points}) > 1:
            ordered = clean + sorted(points, key=lambda each: each.x or 0)
            yield Chart("curves", f"{name}, by severity", WER_AXIS, ordered, "Severity")


def _baseline(summary: Summary) -> list[tuple[System, Figure]]:
    """The providers on clean audio, or else under the first condition."""
    rated = _rated(summary.systems)
    clean = [each for each in rated if each[0].condition == CLEAN]
    return clean or [each for each in rated if each[0].condition == rated[0][0].condition]


def _rated(systems: Iterable[System]) -> list[tuple[System, Figure]]:
    rated = [(s, s.figures["wer"]) for s in systems if s.wer and s.wer.rate is not None]
    return sorted(rated, key=lambda each: each[0].condition != CLEAN)
