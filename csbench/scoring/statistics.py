"""Intervals and paired tests that hold with few clusters: the jackknife, with Student's t.

Clips of one speaker are alike, so the cluster is the unit: each is left out in turn.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from operator import itemgetter

from csbench.records import Record

MIN_CLUSTERS = 5
ALPHA = 0.05

Totals = Sequence[Sequence[float]]
"""The numerator and the denominator of a ratio, for each cluster."""
Interval = tuple[float, float]


def interval(clusters: Totals, *, is_share: bool, counts_things: bool) -> Interval | None:
    """A 95% interval for the pooled ratio, or None if too few clusters bear on it.

    It is symmetric in the logarithm, or for a share in the log odds, because speakers' error
    rates are skewed. A ratio of counts is never given less room than chance alone would take.
    """
    if _informative(clusters) < MIN_CLUSTERS:
        return None
    rate, without = _leave_one_out(clusters)
    low = high = rate
    if rate > 0 and not (is_share and rate >= 1):
        reach = t_critical(_degrees(clusters)) * _standard_error(without) / rate
        factor = math.exp(min(reach / (1 - rate) if is_share else reach, 50))
        low, high = (rate * f / (1 - is_share * rate * (1 - f)) for f in (1 / factor, factor))
    if counts_things and rate <= 1:
        floor = _wilson(rate, _sums(clusters)[1])
        low, high = min(low, floor[0]), max(high, floor[1])
    return low, high


def difference(first: Totals, second: Totals) -> float | None:
    """The first pooled ratio less the second, if both exist."""
    if not _informative(first) or not _informative(second):
        return None
    (a, b), (c, d) = _sums(first), _sums(second)
    return a / b - c / d


def paired_test(first: Totals, second: Totals) -> tuple[Interval, float] | None:
    """For the first ratio less the second, on the same clusters: a 95% interval and a p-value."""
    if min(_informative(first), _informative(second)) < MIN_CLUSTERS:
        return None
    (a, without_a), (b, without_b) = _leave_one_out(first), _leave_one_out(second)
    error = _standard_error([x - y for x, y in zip(without_a, without_b, strict=True)])
    degrees = min(_degrees(first), _degrees(second))
    reach = t_critical(degrees) * error
    p_value = t_tail(abs(a - b) / error, degrees) if error else float(a == b)
    return (a - b - reach, a - b + reach), p_value


class Estimate(Record, frozen=True, omit_defaults=False):
    value: float
    interval: Interval | None


def estimate(
    ratios: Sequence[Mapping[Hashable, Sequence[float]]], combine: Callable[[list[float]], float]
) -> Estimate | None:
    """Any function of several pooled ratios, each given by cluster. None where it has no value.

    A cluster is left out of all of them at once, so paired ratios stay paired.
    """
    every = [list(each.values()) for each in ratios]
    totals = list(map(_sums, every))

    def without(cluster: Hashable) -> float:
        own = (each.get(cluster, (0, 0)) for each in ratios)
        return combine([(a - c) / (b - d) for (a, b), (c, d) in zip(totals, own, strict=True)])

    found = None
    with suppress(ZeroDivisionError, ValueError):
        found = Estimate(without(None), None) if ratios else None
        if found and min(map(_informative, every)) >= MIN_CLUSTERS:
            error = _standard_error(list(map(without, dict.fromkeys(chain(*ratios)))))
            reach = t_critical(min(map(_degrees, every))) * error
            found = Estimate(found.value, (found.value - reach, found.value + reach))
    return found


def positive_estimate(
    ratios: Sequence[Mapping[Hashable, Sequence[float]]], combine: Callable[[list[float]], float]
) -> Estimate | None:
    """For a figure that can't be negative: its interval is symmetric in the logarithm."""
    plain = estimate(ratios, combine)
    logged = estimate(ratios, lambda rates: math.log(combine(rates)))
    if plain and logged and logged.interval:
        low, high = (math.exp(min(end, 50)) for end in logged.interval)
        return Estimate(plain.value, (low, high))
    return plain and Estimate(plain.value, None)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them stays at alpha."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = adjusted[at] = min(max(highest, (len(p_values) - rank) * p_values[at]), 1)
    return adjusted


def t_tail(t: float, degrees: int) -> float:
    """The chance that Student's t is further from 0 than this (Abramowitz and Stegun, 26.7.3-4).

    scipy has it too, but takes longer to import than most comparisons take to run.
    """
    degrees = min(degrees, 500)  # beyond which it hardly changes, and then on the safe side
    angle = math.atan2(t, math.sqrt(degrees))
    odd, cosine = degrees % 2, math.cos(angle)
    series, term = 0.0, cosine if odd else 1.0
    for k in range(odd, degrees - 1, 2):
        series += term
        term *= cosine**2 * (k + 1) / (k + 2)
    inside = math.sin(angle) * series
    return max(1 - (2 / math.pi * (angle + inside) if odd else inside), 0)


@cache
def t_critical(degrees: int) -> float:
    low, high = 1.9, 13.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if t_tail(middle, degrees) > ALPHA else (low, middle)
    return high


def _informative(clusters: Totals) -> int:
    return sum([1 for _, denominator in clusters if denominator])


def _degrees(clusters: Totals) -> int:
    """One less than Kish's effective count: a few large clusters say less than many equal ones."""
    sizes = list(map(itemgetter(1), clusters))
    return max(int((sum(sizes) / math.hypot(*sizes)) ** 2 + 1e-6) - 1, 2)


def _sums(clusters: Totals) -> tuple[float, float]:
    return sum(map(itemgetter(0), clusters)), sum(map(itemgetter(1), clusters))


def _leave_one_out(clusters: Totals) -> tuple[float, list[float]]:
    top, bottom = _sums(clusters)
    return top / bottom, [(top - a) / (bottom - b) for a, b in clusters]


def _standard_error(without: Sequence[float]) -> float:
    count = len(without)
    return math.dist(without, [sum(without) / count] * count) * math.sqrt((count - 1) / count)


def _wilson(rate: float, count: float) -> Interval:
    """Zero errors in ten words is no proof of a zero rate, however well the clusters agree."""
    z2 = 1.96**2 / count
    middle, reach = rate + z2 / 2, math.sqrt(z2 * (rate * (1 - rate) + z2 / 4))
    return max((middle - reach) / (1 + z2), 0), min((middle + reach) / (1 + z2), 1)
