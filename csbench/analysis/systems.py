"""Each system's pooled figures with their intervals, and paired comparisons between systems."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, groupby
from operator import itemgetter
from typing import Any

from msgspec.json import decode
from msgspec.structs import replace

from csbench.analysis import statistics
from csbench.analysis.summary import Comparison, Figure, Latency, Streaming, System
from csbench.analysis.table import SAME_CLIP, WHOLE, Key, Measured, Table
from csbench.files import Damaged
from csbench.records import CLEAN, LatencyKind, StreamFigures
from csbench.scoring.scores import METRICS, WER, Metric, Scores, metrics_in
from csbench.scoring.words import WordErrors
from csbench.storage.counts import TALLIED, metric_columns, total_details, unflatten

Systems = dict[Key, System]
BySlice = dict[str, Systems]

_COUNTED = """
    count(*), count(*) - count(problem), total(json_extract(problem, '$.status') = 'failed'),
    total(problem IS NULL AND blank IS NULL), total(draw = 0), count(blank), total(blank),
    total(CASE WHEN problem IS NULL THEN cost_usd END), max(problem IS NULL AND cost_usd IS NULL),
    total(checksum - 1)"""


def pool_systems(
    table: Table, by: str = WHOLE, whole: Systems | None = None, order: Sequence[str] = ()
) -> BySlice:
    """Pool each system's trials, for each value of the SQL expression `by`.

    A system that answered nothing gets no figures, and for slices `whole` says which did. The parts
    of a metric that is a table come in the given `order`.
    """
    sizes = dict(table.rows(f"SELECT {by}, count(*) FROM groups GROUP BY 1"))
    query = (
        f"SELECT {by}, condition, count(*) FROM left_out JOIN groups USING (position) GROUP BY 1, 2"
    )
    left_out = {row[:2]: row[2] for row in table.rows(query)}
    slices: BySlice = defaultdict(dict)
    for key in table.systems:
        pooled = dict(_pooled(table, key, by, order))
        if not (whole[key] if whole else pooled[""]).answered:
            pooled = {value: replace(system, scores=None) for value, system in pooled.items()}
        metrics = {m: None for s in pooled.values() if s.scores for m in metrics_in(s.scores)}
        measured = table.ratios(key, list(metrics), by=by)
        for value, system in _with_usage(table, key, by, pooled):
            out = left_out.get((value, key[1]), 0)
            slices[value][key] = replace(
                system,
                dataset_clips=sizes[value],
                untried=sizes[value] - system.dataset_clips - out,
                left_out=out,
                figures=_figures(system.scores, measured[value])
                if system.scores and metrics
                else {},
            )
    return slices


def with_common_wer(table: Table, slices: BySlice, by: str = WHOLE) -> BySlice:
    """Add each system's WER on the trials that all its rivals with figures answered."""
    rivals = defaultdict[str, dict[Key, None]](dict)
    is_ragged: set[str] = set()
    for systems in slices.values():
        for key, system in systems.items():
            if system.scores:
                rivals[key[1]][key] = None
                others = (s.clips for s in systems.values() if s.scores and s.condition == key[1])
                if system.answered < max(others) or system.untried:
                    is_ragged.add(key[1])
    sums = ", ".join(f'sum("{name}")' for name in metric_columns(WER))
    found = {value: dict(systems) for value, systems in slices.items()}
    for condition, keys in rivals.items():
        witnesses = f"""SELECT count(*) FROM snapshot AS b WHERE {SAME_CLIP} AND b.draw = a.draw
            AND b.system IN ({", ".join(str(table.systems[key]) for key in keys)})
            AND b.problem IS NULL AND b.blank IS NOT NULL"""
        for key in keys:
            if condition not in is_ragged:
                for systems in (each for each in found.values() if key in each):
                    if figure := systems[key].figures.get(WER.name):
                        own = systems[key]
                        systems[key] = replace(own, common_wer=own.wer, common_clips=figure.trials)
                continue
            query = f"""SELECT {by}, ({witnesses}), count(*), {sums} FROM {table.of(key, by)}
                        WHERE "wer.errors" IS NOT NULL GROUP BY 1, 2"""
            for value, count, trials, *errors in table.rows(query):
                systems = found[value]
                if count == sum(
                    bool(s.scores) for s in systems.values() if s.condition == condition
                ):
                    wer = WordErrors(*errors)
                    systems[key] = replace(systems[key], common_wer=wer, common_clips=trials)
    return found


def compare_systems(
    table: Table, slices: BySlice, twins: Mapping[str, str], by: str = WHOLE
) -> dict[str, list[Comparison]]:
    """Compare the providers in each condition, and then each system with its twin or `clean`.

    `twins` gives each condition that has an enhancer the one without it. The p-values of WER are
    corrected within each table: a condition's providers, or the conditions, over all the slices.
    """
    rivals = defaultdict(list)
    for key in table.systems:
        rivals[key[1]].append(key)
    pairs = [pair for own in rivals.values() for pair in combinations(own, 2)]
    for provider, name in table.systems:
        if name != CLEAN and (base := (provider, twins.get(name, CLEAN))) in table.systems:
            pairs.append(((provider, name), base))
    tables = defaultdict[str | None, list[tuple[str, int]]](list)
    found: dict[str, list[Comparison]] = {value: [] for value in slices}
    for first, second in pairs:
        shared = {
            value: [f.metric for n, f in own[first].figures.items() if n in own[second].figures]
            for value, own in slices.items()
            if first in own and second in own
        }
        metrics = list({metric: None for own in shared.values() for metric in own})
        for value, measured in table.ratios(first, metrics, second, by).items():
            for each in compare(first, second, measured, shared[value]):
                if each.metric == WER:
                    tables[first[1] if first[1] == second[1] else None].append(
                        (value, len(found[value]))
                    )
                found[value].append(each)
    for places in tables.values():
        adjusted = corrected([found[value][at] for value, at in places])
        for (value, at), each in zip(places, adjusted, strict=True):
            found[value][at] = each
    return found


def compare(
    first: Key, second: Key, measured: Measured, metrics: Iterable[Metric]
) -> Iterator[Comparison]:
    """Yield a comparison for each of these metrics that both sides have a rate for."""
    for metric in filter(measured.__contains__, metrics):
        a, b = measured[metric]
        if a.informative and b.informative:
            test = statistics.paired_test(a, b) or (None, None)
            yield Comparison(
                metric, first, second, a.trials, len(a.clusters), a.rate - b.rate, *test
            )


def corrected(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return the comparisons with p-values adjusted for their number."""
    adjusted = iter(
        statistics.holm_adjust([c.p_value for c in comparisons if c.p_value is not None])
    )
    return [
        each if each.p_value is None else replace(each, adjusted_p_value=next(adjusted))
        for each in comparisons
    ]


def _pooled(table: Table, key: Key, by: str, order: Sequence[str]) -> Iterator[tuple[str, System]]:
    """Each slice's counts. Its `dataset_clips` is as yet only those that it has trials for."""
    labelled = [
        metric
        for metric in METRICS
        if metric.uses_provider_labels and metric_columns(metric)[0] in table.columns
    ]
    sums = [f'max(blank = 0 AND "{metric_columns(metric)[0]}" IS NOT NULL)' for metric in labelled]
    sums += [f'sum("{name}")' for name in table.columns]
    grouped = "" if by == WHOLE else "GROUP BY 1"
    query = f"SELECT {by}, {_COUNTED}, {', '.join(sums)} FROM {table.of(key, by)} {grouped}"
    rows, details = table.rows(query).fetchall(), {}
    if any(name.partition(".")[0] in TALLIED for name in table.columns):
        query = f"SELECT {by}, details FROM {table.of(key, by)} WHERE details IS NOT NULL"
        found = groupby(table.rows(f"{query} ORDER BY 1, position, draw"), itemgetter(0))
        details = {value: total_details(decode(row[1]) for row in own) for value, own in found}
    for value, trials, answered, failed, unreferenced, clips, scored, blank, *rest in rows:
        cost_usd, is_unpriced, checksum, *rest = rest
        are_labelled, totals = rest[: len(labelled)], rest[len(labelled) :]
        if abs(checksum - sum(filter(None, totals))) > 0.01:
            raise Damaged("some counts have changed")
        numbers = [total and round(total, 6) for total in totals]
        scores = unflatten(table.columns, numbers, details.get(value, {}) | {"blank": int(blank)})
        # An empty answer misses every speaker and switch, but only for a provider that labels.
        changes: dict[str, Any] = {
            metric.field: None
            for metric, is_labelled in zip(labelled, are_labelled, strict=True)
            if 0 < blank < scored and not is_labelled
        }
        for metric in METRICS:
            if isinstance(parts := getattr(scores, metric.field), dict):
                changes[metric.field] = {
                    p: parts[p] for p in [*order, *sorted(parts)] if p in parts
                }
        is_priced = table.providers[key[0]].latency_kind and not is_unpriced
        statuses = answered, int(failed), trials - answered - int(failed), int(unreferenced)
        yield (
            value,
            System(
                *(*key, trials, *statuses, int(clips)),
                scores=replace(scores, **changes) if scored else None,
                cost_usd=round(cost_usd, 9) if is_priced else None,
            ),
        )


def _figures(scores: Scores, measured: Measured) -> dict[str, Figure]:
    figures = {}
    for metric in metrics_in(scores):
        counts, [ratios] = metric.getter()(scores), measured[metric]
        assert counts
        counts_things = counts.figure == "rate" and isinstance(counts.ratio[1], int)
        ends = statistics.interval(ratios, is_share=counts.is_share, counts_things=counts_things)
        figures[metric.name] = Figure(metric, counts, ends, ratios.trials)
    return figures


def _with_usage(
    table: Table, key: Key, by: str, systems: Mapping[str, System]
) -> Iterator[tuple[str, System]]:
    """Add what each slice's answers took, and what they held."""
    kind = table.providers[key[0]].latency_kind

    def answers(column: str) -> dict[str, list[Any]]:
        query = f"SELECT {by}, {column} FROM {table.of(key, by)} WHERE problem IS NULL"
        found = defaultdict(list)
        for value, each in table.rows(f"{query} AND nullif({column}, '') IS NOT NULL"):
            found[value].append(each)
        return found

    times = answers("latency_ms") if kind else {}
    streams, held = answers("stream") if kind == "stream" else {}, answers("capabilities")
    for value, system in systems.items():
        capabilities = Counter[str]()
        for names, count in Counter(held.get(value, ())).items():
            capabilities.update(dict.fromkeys(names.split(","), count))
        own = [decode(each, type=StreamFigures) for each in streams.get(value, ())]
        streaming = Streaming(
            _latency((stream.first_partial_ms for stream in own), "stream"),
            _latency((stream.final_ms for stream in own), "stream"),
            sum(stream.revised_words for stream in own),
            sum(stream.partial_words for stream in own),
        )
        yield (
            value,
            replace(
                system,
                latency_ms=kind and _latency(times.get(value, ()), kind),
                streaming=streaming if kind == "stream" else None,
                capabilities=dict(capabilities),
            ),
        )


def _latency(times: Iterable[float | None], kind: LatencyKind) -> Latency | None:
    """The median and the 95th percentile, interpolated as numpy does."""
    ordered = sorted(time for time in times if time is not None)

    def at(share: float) -> float:
        below, part = divmod(share * (len(ordered) - 1), 1)
        low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
        return round(low + (high - low) * part, 2)

    return Latency(at(0.5), at(0.95), kind) if ordered else None
