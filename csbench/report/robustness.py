"""Speech Robust Bench's analysis: degradation, stability, and disparity between groups."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import variance

from csbench.conditions.scenarios import SCENARIOS
from csbench.records import CLEAN, ConditionInfo, Record
from csbench.report.analysis import Analysis
from csbench.report.rows import Cell, Ratios, Row, clip_of, draw_of
from csbench.report.summary import Degradation, Disparity, Robustness, Stability
from csbench.scoring.scores import CER, WER
from csbench.scoring.statistics import Estimate, estimate, interval, positive_estimate

ADVERSARIAL = "adversarial"
OVERALL = "all"
_LEAST_DIFFICULTY = 5  # dividing by less would let one mild condition swamp a mean

Term = tuple[float, Ratios]


class _Scenario(Record, frozen=True):
    """One provider under one condition, or on one of the benchmark's other data sets."""

    name: str
    category: str
    difficulty: float | None
    wer: Ratios
    cer: Ratios
    paired: tuple[Ratios, Ratios] | None
    """Its WER and the clean WER, on the clips that both completed."""


def robustness(
    analysis: Analysis, conditions: Mapping[str, ConditionInfo], others: Mapping[str, Analysis]
) -> Robustness | None:
    """`others` holds the runs on other data sets, by the scenario that each stands for."""
    degradations, categories = [], []
    for provider in dict.fromkeys(provider for provider, _ in analysis.rows):
        own = list(_scenarios(provider, analysis, conditions, others))
        degradations += [_degradation(provider, s.name, s.category, [[s]]) for s in own]
        groups = defaultdict(list)
        for scenario in own:
            groups[scenario.category].append(scenario)
        categories += [
            _degradation(provider, name, name, [group]) for name, group in groups.items()
        ]
        if len(natural := [group for name, group in groups.items() if name != ADVERSARIAL]) > 1:
            categories.append(_degradation(provider, OVERALL, OVERALL, natural))
    stability = list(filter(None, map(_stability, analysis.rows.values())))
    disparity = list(_disparities(analysis))
    if not (degradations or disparity):
        return None
    names = {each.name for each in degradations}
    faults = {s.name: s.fault for s in SCENARIOS.values() if s.fault and s.name in names}
    return Robustness(degradations, categories, stability, disparity, faults)


def _scenarios(
    provider: str,
    analysis: Analysis,
    conditions: Mapping[str, ConditionInfo],
    others: Mapping[str, Analysis],
) -> Iterator[_Scenario]:
    clean = analysis.rows.get((provider, CLEAN))
    clean = clean if clean and clean.ratios(WER) else None
    for name, info in conditions.items():
        if name == CLEAN or info.twin:  # an enhancer is a remedy, and has a study of its own
            continue
        if (row := analysis.rows.get((provider, name))) and row.ratios(WER):
            published = SCENARIOS[name].difficulty if name in SCENARIOS else None
            difficulty = published or info.difficulty or 0
            usable = info.category != ADVERSARIAL and difficulty >= _LEAST_DIFFICULTY
            paired = clean and row.paired(clean, WER)
            yield _Scenario(
                name,
                info.category,
                difficulty if usable else None,
                row.by_cluster(WER),
                row.by_cluster(CER),
                paired[:2] if paired and paired[2] else None,
            )
    for name, other in others.items():
        if (row := other.rows.get((provider, CLEAN))) and row.ratios(WER):
            # Another data set has other speakers, even where their names are the same.
            wer, cer = (_apart(name, row.by_cluster(metric)) for metric in (WER, CER))
            scenario, both = SCENARIOS[name], (wer, clean.by_cluster(WER)) if clean else None
            yield _Scenario(name, scenario.category, scenario.difficulty, wer, cer, both)


def _apart(name: str, ratios: Ratios) -> Ratios:
    return {(name, cluster): ratio for cluster, ratio in ratios.items()}


def _degradation(
    provider: str, name: str, category: str, groups: Sequence[Sequence[_Scenario]]
) -> Degradation:
    """Each figure is the plain mean over scenarios, and then over groups, as in the paper."""

    def mean(terms_of: Callable[[_Scenario], list[Term]]) -> Estimate | None:
        each = [[terms for s in group if (terms := terms_of(s))] for group in groups]
        each = list(filter(None, each))
        terms = [
            (weight / len(group) / len(each), ratios)
            for group in each
            for own in group
            for weight, ratios in own
        ]
        return _weighted_sum(terms)

    def worse(s: _Scenario, weight: float) -> list[Term]:
        return [(weight, s.paired[0]), (-weight, s.paired[1])] if s.paired else []

    scenarios = [scenario for group in groups for scenario in group]
    return Degradation(
        provider,
        name,
        category,
        len(scenarios),
        scenarios[0].difficulty if len(scenarios) == 1 else None,
        mean(lambda s: [(1, s.wer)]),
        mean(lambda s: [(1, s.cer)]),
        mean(lambda s: worse(s, 1)),
        mean(lambda s: [(100 / s.difficulty, s.wer)] if s.difficulty else []),
        mean(lambda s: worse(s, 100 / s.difficulty) if s.difficulty else []),
    )


def _weighted_sum(terms: Sequence[Term]) -> Estimate | None:
    weights, ratios = [weight for weight, _ in terms], [each for _, each in terms]

    def total(rates: list[float]) -> float:
        return sum(weight * rate for weight, rate in zip(weights, rates, strict=True))

    if len(terms) != 1:
        is_difference = any(weight < 0 for weight in weights)
        return (estimate if is_difference else positive_estimate)(ratios, total)
    # One error rate has the interval that it has in every other table.
    found, weight = estimate(ratios, total), weights[0]
    ends = interval(list(ratios[0].values()), is_share=False, counts_things=True)
    return found and Estimate(found.value, ends and (weight * ends[0], weight * ends[1]))


def _stability(row: Row) -> Stability | None:
    """On the clips that were completed in every draw."""
    draws = defaultdict[int, dict[str, Sequence[float]]](dict)
    for cell, ratio in row.ratios(WER).items():
        draws[draw_of(cell)][clip_of(cell)] = ratio
    if len(draws) < 2:
        return None
    clips = set.intersection(*map(set, draws.values()))
    if not (words := sum(next(iter(draws.values()))[clip][1] for clip in clips)):
        return None
    rates = [sum(draws[draw][clip][0] for clip in clips) / words for draw in sorted(draws)]
    return Stability(*row.key, len(clips), rates, variance(rates))


def _disparities(analysis: Analysis) -> Iterator[Disparity]:
    """Each group against the rest. Of two groups, only the first is listed."""
    for field, values in analysis.grouping.groups().items():
        names = sorted(set(values.values()))
        for row in analysis.rows.values():
            cells = defaultdict[str, list[Cell]](list)
            for cell in row.ratios(WER):
                if (value := values.get(clip_of(cell))) is not None:
                    cells[value].append(cell)
            for name in names[:1] if len(names) == 2 else names:
                rest = [cell for value, own in cells.items() if value != name for cell in own]
                if cells.get(name) and rest:
                    sides = [row.by_cluster(WER, each) for each in (cells[name], rest)]
                    if ratio := estimate(sides, lambda rates: math.log2(rates[0] / rates[1])):
                        against = names[1] if len(names) == 2 else "the rest"
                        yield Disparity(*row.key, field, name, against, ratio)
