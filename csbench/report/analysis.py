"""From trials' counts to systems with intervals, paired comparisons and slices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path

from msgspec.structs import replace

from csbench.records import CLEAN, LatencyKind
from csbench.report import usage
from csbench.report.grouping import Grouping
from csbench.report.summary import (
    Comparison,
    Figure,
    Provenance,
    Slice,
    Summary,
    System,
    TrialResult,
)
from csbench.scoring import statistics
from csbench.scoring.counts import Counts
from csbench.scoring.profile import LanguageProfile
from csbench.scoring.scores import METRICS, Metric, Scores, metrics_in
from csbench.scoring.wer import WordErrors

Clusters = Mapping[str, str]
Cell = str | tuple[str, int]
"""What pairs a trial with another system's: its clip, and its draw if that isn't the first."""


def analyze(
    trials: list[TrialResult],
    grouping: Grouping,
    recordings: Mapping[str, str],
    provenance: Provenance,
    folder: Path | None,
) -> Summary:
    unit, clusters = grouping.clusters(recordings)
    kinds = {record.info.name: record.info.latency_kind for record in provenance.providers}
    answering = {(r.trial.provider, r.trial.condition) for r in trials if r.status == "answered"}

    def tables(results: Iterable[TrialResult]) -> tuple[list[System], list[Comparison]]:
        grouped = defaultdict(list)
        for result in results:
            grouped[result.trial.provider, result.trial.condition].append(result)
        rows = {key: _Row(key, own, clusters, key in answering) for key, own in grouped.items()}
        systems = [row.system(_common(row, rows), kinds.get(key[0])) for key, row in rows.items()]
        return systems, [each for pair in _pairs(rows) for each in _compare(*pair)]

    slices = []
    for field, values in grouping.slices().items():
        parts = defaultdict(list)
        for result in trials:
            parts[values[result.trial.clip_id]].append(result)
        own = [Slice(field, value, *tables(parts[value])) for value in sorted(parts)]
        _correct([each.comparisons for each in own])
        slices += own
    systems, comparisons = tables(trials)
    _correct([comparisons])

    profiles = {r.trial.clip_id: r.scores.profile for r in trials if r.scores and r.scores.profile}
    profile = LanguageProfile.total(list(profiles.values())) if profiles else None
    scored = {result.trial.clip_id for result in trials if result.scores}
    count = len({clusters.get(clip, (clip,)) for clip in scored} if clusters else scored)
    return Summary(systems, comparisons, slices, trials, profile, unit, count, provenance, folder)


class _Row:
    """One system's trials, arranged for pooling and pairing."""

    def __init__(
        self, key: tuple[str, str], results: list[TrialResult], clusters: Clusters, answers: bool
    ) -> None:
        """A provider that `answers` nothing under this condition gets no figures."""
        self.key = key
        self._results = results
        self._clusters = clusters
        self._answers = [result for result in results if result.status == "answered"]
        self.scores = {_cell(r): r.scores for r in results if r.scores and answers}
        self.total = _pooled(list(self.scores.values()))
        self.metrics = list(metrics_in(self.total)) if self.total else []
        self._counts: dict[str, dict[Cell, Counts]] = {}

    @cached_property
    def answered(self) -> set[Cell]:
        return set(map(_cell, self._answers))

    def counts(self, metric: Metric) -> dict[Cell, Counts]:
        if metric.name not in self._counts:
            found = zip(self.scores, map(metric.getter(), self.scores.values()), strict=True)
            self._counts[metric.name] = {cell: counts for cell, counts in found if counts}
        return self._counts[metric.name]

    def by_cluster(self, metric: Metric, cells: Iterable[Cell]) -> statistics.Totals:
        counts, clusters = self.counts(metric), self._clusters
        if not clusters and all(isinstance(cell, str) for cell in counts):
            return [counts[cell].ratio for cell in cells]
        totals = defaultdict[object, list[float]](lambda: [0, 0])
        for cell in cells:
            clip = cell if isinstance(cell, str) else cell[0]
            own, (numerator, denominator) = totals[clusters.get(clip, (clip,))], counts[cell].ratio
            own[0] += numerator
            own[1] += denominator
        return list(totals.values())

    def system(self, common: set[Cell] | None, kind: LatencyKind | None) -> System:
        """`common` is None where that would be every trial."""
        statuses = Counter([result.status for result in self._results])
        common_wer, common_clips = self.total.wer if self.total else None, len(self.scores)
        if common is not None:
            shared = [own.wer for cell, own in self.scores.items() if cell in common and own.wer]
            common_wer, common_clips = WordErrors.total(shared) if shared else None, len(shared)
        return System(
            *self.key,
            clips=len(self._results),
            answered=statuses["answered"],
            failed=statuses["failed"],
            pending=statuses["pending"],
            unreferenced=sum([result.scores is None for result in self._answers]),
            scores=self.total,
            figures={metric.name: self._figure(metric) for metric in self.metrics},
            common_wer=common_wer,
            common_clips=common_clips,
            latency_ms=kind and usage.latency([r.latency_ms for r in self._answers], kind),
            streaming=usage.streaming(self._answers) if kind == "stream" else None,
            cost_usd=usage.cost(self._answers) if kind else None,
            capabilities=dict(Counter([name for r in self._answers for name in r.capabilities])),
        )

    def _figure(self, metric: Metric) -> Figure:
        assert self.total
        total, cells = metric.getter()(self.total), self.counts(metric)
        assert total
        interval = statistics.interval(
            self.by_cluster(metric, cells),
            is_share=total.is_share,
            counts_things=total.figure == "rate" and isinstance(total.ratio[1], int),
        )
        return Figure(metric, total, interval, len(cells))


def _cell(result: TrialResult) -> Cell:
    trial = result.trial
    return (trial.clip_id, trial.draw) if trial.draw else trial.clip_id


def _pooled(scores: list[Scores]) -> Scores | None:
    """An empty answer misses every speaker and switch, but only for a provider that labels them."""
    if not scores:
        return None
    total = Scores.total(scores)
    if 0 < total.blank < len(scores):
        spoken = [each for each in scores if not each.blank]
        fields = [metric.field for metric in METRICS if metric.uses_provider_labels]
        never = [field for field in fields if not any(getattr(each, field) for each in spoken)]
        total = replace(total, **dict.fromkeys(never))
    return total


def _common(row: _Row, rows: Mapping[tuple[str, str], _Row]) -> set[Cell] | None:
    rivals = [each for key, each in rows.items() if key[1] == row.key[1] and each.scores]
    if all(each.answered >= row.scores.keys() for each in rivals):
        return None
    return set.intersection(*(each.answered for each in rivals))


def _pairs(rows: Mapping[tuple[str, str], _Row]) -> Iterable[tuple[_Row, _Row]]:
    """Providers against each other in each condition, then each condition against `clean`."""
    for condition in dict.fromkeys(condition for _, condition in rows):
        yield from combinations([row for key, row in rows.items() if key[1] == condition], 2)
    for (provider, condition), row in rows.items():
        if condition != CLEAN and (provider, CLEAN) in rows:
            yield row, rows[provider, CLEAN]


def _compare(first: _Row, second: _Row) -> Iterable[Comparison]:
    for metric in first.metrics:
        if metric in second.metrics:
            other = second.counts(metric)
            # A condition drawn several times is paired, in each draw, with the one clean trial.
            against_clean = first.key[1] != second.key[1]
            pairs = [
                (cell, partner)
                for cell in first.counts(metric)
                if (partner := cell[0] if against_clean and isinstance(cell, tuple) else cell)
                in other
            ]
            a = first.by_cluster(metric, [cell for cell, _ in pairs])
            b = second.by_cluster(metric, [partner for _, partner in pairs])
            if (difference := statistics.difference(a, b)) is not None:
                test = statistics.paired_test(a, b) or (None, None)
                yield Comparison(
                    metric, first.key, second.key, len(pairs), len(a), difference, *test
                )


def _correct(lists: Sequence[list[Comparison]]) -> None:
    """Correct the WER comparisons in each table: a condition's providers, or the conditions."""
    tables = defaultdict(list)
    for comparisons in lists:
        for at, each in enumerate(comparisons):
            if each.metric.name == "wer" and each.p_value is not None:
                table = each.first[1] if each.first[1] == each.second[1] else None
                tables[table].append((comparisons, at, each.p_value))
    for places in tables.values():
        adjusted = statistics.holm([p_value for _, _, p_value in places])
        for (comparisons, at, _), p_value in zip(places, adjusted, strict=True):
            comparisons[at] = replace(comparisons[at], adjusted_p_value=p_value)
