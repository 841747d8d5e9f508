"""Speech Robust Bench's analysis: degradation, stability, and disparity between groups."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import variance
from typing import Any

from msgspec.structs import replace

from csbench.analysis.statistics import Estimate, Ratios, estimate, interval, positive_estimate
from csbench.analysis.summary import Degradation, Disparity, Robustness, Stability
from csbench.analysis.systems import Systems
from csbench.analysis.table import Key, Table
from csbench.conditions.scenarios import SCENARIOS
from csbench.records import CLEAN, ConditionInfo, Record
from csbench.scoring.scores import CER, WER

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
    paired: tuple[Ratios, ...]
    """Its WER and the clean WER, on the clips that both completed."""


def robustness(
    table: Table,
    systems: Systems,
    conditions: Mapping[str, ConditionInfo],
    difficulties: Mapping[str, float | None],
    others: Mapping[str, Table],
) -> Robustness | None:
    """Return what the conditions do to each provider, and how groups of speakers differ.

    `difficulties` are those measured here, for conditions with no published one. `others` holds the
    runs on other data sets, by the scenario that each stands for.
    """
    rated = [key for key, system in systems.items() if system.wer]
    degradations, categories = [], []
    for provider in dict.fromkeys(provider for provider, _ in systems):
        own = list(_scenarios(provider, table, rated, conditions, difficulties, others))
        degradations += [_degradation(provider, s.name, s.category, [[s]]) for s in own]
        groups = defaultdict(list)
        for scenario in own:
            groups[scenario.category].append(scenario)
        categories += [
            _degradation(provider, name, name, [group]) for name, group in groups.items()
        ]
        if len(natural := [group for name, group in groups.items() if name != ADVERSARIAL]) > 1:
            categories.append(_degradation(provider, OVERALL, OVERALL, natural))
    stability = list(filter(None, (_stability(table, key) for key in rated)))
    disparity = list(_disparities(table, rated))
    if not (degradations or disparity):
        return None
    names = {each.name for each in degradations}
    faults = {s.name: s.fault for s in SCENARIOS.values() if s.fault and s.name in names}
    return Robustness(degradations, categories, stability, disparity, faults)


def _scenarios(
    provider: str,
    table: Table,
    rated: Sequence[Key],
    conditions: Mapping[str, ConditionInfo],
    difficulties: Mapping[str, float | None],
    others: Mapping[str, Table],
) -> Iterator[_Scenario]:
    clean = (provider, CLEAN) if (provider, CLEAN) in rated else None
    for name, info in conditions.items():
        # An enhancer is a remedy, and has a study of its own.
        if name != CLEAN and not info.twin and (key := (provider, name)) in rated:
            published = SCENARIOS[name].difficulty if name in SCENARIOS else None
            difficulty = published or difficulties.get(name) or 0
            usable = info.category != ADVERSARIAL and difficulty >= _LEAST_DIFFICULTY
            [wer], [cer] = table.headline(key, WER), table.headline(key, CER)
            paired = table.headline(key, WER, clean) if clean else ()
            yield _Scenario(name, info.category, difficulty if usable else None, wer, cer, paired)
    for number, (name, other) in enumerate(others.items(), 1):
        key, scenario = (provider, CLEAN), SCENARIOS[name]
        if other.has_answers(key) and other.headline(key, WER):
            # Another data set has other speakers, even where their numbers are the same.
            wer, cer = (_apart(other.headline(key, m)[0], number << 40) for m in (WER, CER))
            both = (wer, *table.headline(clean, WER)) if clean else ()
            yield _Scenario(name, scenario.category, scenario.difficulty, wer, cer, both)


def _apart(ratios: Ratios, offset: int) -> Ratios:
    return replace(ratios, clusters=[cluster + offset for cluster in ratios.clusters])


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

    def total(rates: list[Any]) -> Any:
        return sum(weight * rate for weight, rate in zip(weights, rates, strict=True))

    if len(terms) != 1:
        is_difference = any(weight < 0 for weight in weights)
        return (estimate if is_difference else positive_estimate)(ratios, total)
    # One error rate has the interval that it has in every other table.
    found, weight = estimate(ratios, total), weights[0]
    ends = interval(ratios[0], is_share=False, counts_things=True)
    return found and Estimate(found.value, ends and (weight * ends[0], weight * ends[1]))


def _stability(table: Table, key: Key) -> Stability | None:
    """On the clips that were completed in every draw."""
    scored = f'SELECT * FROM {table.of(key)} WHERE "wer.errors" IS NOT NULL'
    if not table.rows(f"{scored} AND draw > 0").fetchone():
        return None
    query = f"""
        SELECT count(*), sum("wer.reference_length"), sum("wer.errors") FROM ({scored})
        WHERE position IN (SELECT position FROM ({scored}) GROUP BY position
                           HAVING count(*) = (SELECT count(DISTINCT draw) FROM ({scored})))
        GROUP BY draw"""
    draws = table.rows(query).fetchall()
    if len(draws) < 2 or not (words := draws[0][1]):
        return None
    rates = [errors / words for *_, errors in draws]
    return Stability(*key, draws[0][0], rates, variance(rates))


def _disparities(table: Table, rated: Sequence[Key]) -> Iterator[Disparity]:
    """Each group against the rest. Of two groups, only the first is listed."""
    for field, column in table.grouping.compared.items():
        query = f"SELECT {column}, min(position) FROM groups WHERE {column} IS NOT NULL GROUP BY 1"
        members = dict(sorted(table.rows(query)))  # each group, with one of its clips
        names = list(members)
        for key in rated:
            for name in names[:1] if len(names) == 2 else names:
                is_member = (
                    f"{column} = (SELECT {column} FROM groups WHERE position = {members[name]})"
                )
                found = table.ratios(key, [WER], by=is_member)
                sides = [found[side][WER][0] for side in (1, 0) if found.get(side)]
                if len(sides) == 2 and (ratio := estimate(sides, _log_ratio)):
                    against = names[1] if len(names) == 2 else "the rest"
                    yield Disparity(*key, field, name, against, ratio)


def _log_ratio(rates: list[Any]) -> Any:
    import numpy as np

    return np.log2(rates[0] / rates[1])
