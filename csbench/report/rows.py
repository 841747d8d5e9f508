"""One system's trials, arranged for pooling, clustering and pairing.

A row keeps a column for each metric, and no trial. Most counts recur, and are held once.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, TypeVar

from msgspec.structs import replace

from csbench.records import LatencyKind, Status
from csbench.report.summary import Figure, System, TrialResult
from csbench.report.usage import Usage
from csbench.scoring import statistics
from csbench.scoring.scores import METRICS, Metric, Scores, metrics_in
from csbench.scoring.timing import LeakedWords
from csbench.scoring.words import WordErrors
from csbench.storage.packed import in_parts

T = TypeVar("T")

Key = tuple[str, str]
"""A provider and a condition."""
Clusters = Mapping[str, str]
"""Each clip's cluster. One that isn't listed is a cluster by itself."""
Cell = str | tuple[str, int]
"""What pairs a trial with another system's: its clip, and its draw if that isn't the first."""
Ratio = tuple[float, float]
Ratios = Mapping[Hashable, Sequence[float]]
"""A numerator and a denominator for each cluster."""
Rows = Mapping[Key, "Row"]
Seen = Mapping[str, dict[Any, Any]]
"""For each column, one copy of each value that any row has in it."""

_AT_A_TIME = 20_000
_LABELLED = [metric.field for metric in METRICS if metric.uses_provider_labels]


def clip_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell[0]


def draw_of(cell: Cell) -> int:
    return 0 if isinstance(cell, str) else cell[1]


def make_rows(results: Iterable[TrialResult], clusters: Clusters) -> Rows:
    """A provider that answered nothing gets no figures."""
    return slice_rows(results, clusters, {}).get("", {})


def slice_rows(
    results: Iterable[TrialResult],
    clusters: Clusters,
    values: Mapping[str, str],
    whole: Rows | None = None,
) -> Mapping[str, Rows]:
    """The rows of each value, which `values` gives by clip. `whole` says which have figures."""
    slices = defaultdict[str, dict[Key, Row]](dict)
    seen: Seen = defaultdict(dict)
    for part in in_parts(results, _AT_A_TIME):
        grouped = defaultdict(list)
        for result in part:
            trial = result.trial
            grouped[values.get(trial.clip_id, ""), trial.provider, trial.condition].append(result)
        for (value, provider, condition), own in grouped.items():
            rows, key = slices[value], (provider, condition)
            (rows.get(key) or rows.setdefault(key, Row(key, clusters))).add(own, seen)
    for rows in slices.values():
        for key, row in rows.items():
            if not (whole or rows)[key].statuses["answered"]:
                row.drop_scores()
    return slices


def answered_by_all(rows: Iterable["Row"]) -> set[Cell]:
    """The trials that every one of these with figures answered."""
    answered = (set(row.cells) - row.failed for row in rows if row.cells)
    common = next(answered, set())
    for each in answered:
        common &= each
    return common


class Row:
    def __init__(self, key: Key, clusters: Clusters) -> None:
        self.key = key
        self.statuses = Counter[Status]()
        self._clusters = clusters
        self._unreferenced = 0
        self._usage = Usage()
        self._capabilities = Counter[str]()
        self._labelled: set[str] = set()
        self.drop_scores()

    def drop_scores(self) -> None:
        self.cells: list[Cell] = []
        """The trials that have scores. Every column is in their order."""
        self.failed: set[Cell] = set()
        self.wers: list[WordErrors | None] = []
        self.leaks: list[LeakedWords | None] = []
        self._ratios: dict[str, list[Ratio | None]] = {}
        self._total: Scores | None = None

    def add(self, results: Sequence[TrialResult], seen: Seen) -> None:
        def shared(column: str, values: list[T]) -> Iterable[T]:
            return map(seen[column].setdefault, values, values)

        answers = [result for result in results if result.status == "answered"]
        self.statuses.update([result.status for result in results])
        self._unreferenced += sum([result.scores is None for result in answers])
        self._usage.add(answers)
        self._capabilities.update([name for result in answers for name in result.capabilities])
        if not (scores := [result.scores for result in results if result.scores]):
            return
        total, before = Scores.total(scores), len(self.cells)
        self._total = self._total + total if self._total else total
        self._labelled.update(
            field
            for field in _LABELLED
            if getattr(total, field) and any(getattr(s, field) for s in scores if not s.blank)
        )
        self.cells += shared("cells", _cells([result for result in results if result.scores]))
        self.failed.update(shared("cells", _cells([r for r in results if r.status == "failed"])))
        self.wers += shared("wers", [each.wer for each in scores])
        self.leaks += shared("leaks", [each.leak for each in scores])
        for metric in metrics_in(total):
            column = self._ratios.setdefault(metric.name, [])
            column += [None] * (before - len(column))
            ratios = [counts.ratio if counts else None for counts in map(metric.getter(), scores)]
            column += shared(metric.name, ratios)

    @cached_property
    def total(self) -> Scores | None:
        """An empty answer misses every speaker and switch, but only for a provider that labels."""
        total = self._total
        if total and 0 < total.blank < len(self.cells):
            return replace(total, **dict.fromkeys(set(_LABELLED) - self._labelled))
        return total

    @cached_property
    def metrics(self) -> list[Metric]:
        return list(metrics_in(self.total)) if self.total else []

    def ratios(self, metric: Metric) -> dict[Cell, Ratio]:
        """For each trial that the metric could be scored on."""
        column = self._ratios.get(metric.name, [])
        return dict(zip(compress(self.cells, column), filter(None, column), strict=True))

    def by_cluster(self, metric: Metric, cells: Collection[Cell] | None = None) -> Ratios:
        """Over these trials, each as often as it is listed, or else over all."""
        return self._clustered(self.ratios(metric), cells)

    def paired(self, other: "Row", metric: Metric) -> tuple[Ratios, Ratios, int]:
        """Both sides by cluster, on the trials that both completed, and how many those are.

        Each draw of a random condition pairs with the one trial of a condition that isn't.
        """
        ours, theirs = self.ratios(metric), other.ratios(metric)
        if list(ours) == list(theirs):
            return self._clustered(ours), other._clustered(theirs), len(ours)
        if other._has_one_draw and other.key[1] != self.key[1]:
            cells = [cell for cell in ours if clip_of(cell) in theirs]
            partners: list[Cell] = list(map(clip_of, cells))
        else:
            cells = partners = [cell for cell in ours if cell in theirs]
        return self._clustered(ours, cells), other._clustered(theirs, partners), len(cells)

    def system(self, common: Collection[Cell], kind: LatencyKind | None) -> System:
        """`common` is the trials that every provider with figures answered."""
        statuses, usage = self.statuses, self._usage
        shared = list(filter(None, compress(self.wers, map(common.__contains__, self.cells))))
        return System(
            *self.key,
            statuses.total(),
            statuses["answered"],
            statuses["failed"],
            statuses["pending"],
            self._unreferenced,
            self.total,
            {metric.name: self._figure(metric) for metric in self.metrics},
            WordErrors.total(shared) if shared else None,
            len(shared),
            kind and usage.latency(kind),
            usage.streaming() if kind == "stream" else None,
            usage.cost_usd() if kind else None,
            dict(self._capabilities),
        )

    @cached_property
    def _has_one_draw(self) -> bool:
        return tuple not in set(map(type, self.cells))

    def _clustered(
        self, ratios: Mapping[Any, Ratio], cells: Collection[Cell] | None = None
    ) -> Ratios:
        clusters = self._clusters
        if not clusters and self._has_one_draw:
            each: Ratios = ratios if cells is None else {cell: ratios[cell] for cell in cells}
            if cells is None or len(each) == len(cells):
                return each
        totals = defaultdict[Hashable, list[float]](lambda: [0, 0])
        for cell in ratios if cells is None else cells:
            clip = clip_of(cell)
            own = totals[(clusters[clip],) if clip in clusters else clip]
            own[0] += ratios[cell][0]
            own[1] += ratios[cell][1]
        return totals

    def _figure(self, metric: Metric) -> Figure:
        total, ratios = self.total and metric.getter()(self.total), self.ratios(metric)
        assert total
        interval = statistics.interval(
            list(self._clustered(ratios).values()),
            is_share=total.is_share,
            counts_things=total.figure == "rate" and isinstance(total.ratio[1], int),
        )
        return Figure(metric, total, interval, len(ratios))


def _cells(results: Iterable[TrialResult]) -> list[Cell]:
    trials = [result.trial for result in results]
    return [(trial.clip_id, trial.draw) if trial.draw else trial.clip_id for trial in trials]
