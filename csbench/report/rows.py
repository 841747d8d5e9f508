"""One system's trials, arranged for pooling, clustering and pairing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from csbench.records import LatencyKind
from csbench.report import usage
from csbench.report.summary import Figure, System, TrialResult
from csbench.scoring import statistics
from csbench.scoring.scores import METRICS, Metric, Scores, metrics_in
from csbench.scoring.wer import WordErrors

Clusters = Mapping[str, str]
"""Each clip's cluster. One that isn't listed is a cluster by itself."""
Cell = str | tuple[str, int]
"""What pairs a trial with another system's: its clip, and its draw if that isn't the first."""
Ratios = Mapping[Hashable, Sequence[float]]
"""A numerator and a denominator for each cluster."""
Rows = Mapping[tuple[str, str], "Row"]
"""By provider and condition."""


def clip_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell[0]


def draw_of(cell: Cell) -> int:
    return 0 if isinstance(cell, str) else cell[1]


def make_rows(
    results: Iterable[TrialResult], clusters: Clusters, whole: Rows | None = None
) -> dict[tuple[str, str], "Row"]:
    """A provider that answered nothing gets no figures. For a slice, `whole` says which."""
    grouped = defaultdict(list)
    for result in results:
        grouped[result.trial.provider, result.trial.condition].append(result)
    return {
        key: Row(key, own, clusters, whole is not None and bool(whole[key].answers))
        for key, own in grouped.items()
    }


class Row:
    def __init__(
        self, key: tuple[str, str], results: list[TrialResult], clusters: Clusters, answered: bool
    ) -> None:
        self.key = key
        self.results = results
        self.answers = [result for result in results if result.status == "answered"]
        self._clusters = clusters
        scored = [result for result in results if result.scores] if answered or self.answers else []
        self.scores = dict(zip(_cells(scored), [r.scores for r in scored if r.scores], strict=True))
        self.total = _pooled(list(self.scores.values()))
        self.metrics = list(metrics_in(self.total)) if self.total else []
        self._ratios: dict[str, dict[Cell, tuple[float, float]]] = {}

    @cached_property
    def answered(self) -> set[Cell]:
        return set(_cells(self.answers))

    def ratios(self, metric: Metric) -> dict[Cell, tuple[float, float]]:
        """For each trial that the metric could be scored on."""
        if metric.name not in self._ratios:
            found = zip(self.scores, map(metric.getter(), self.scores.values()), strict=True)
            self._ratios[metric.name] = {cell: counts.ratio for cell, counts in found if counts}
        return self._ratios[metric.name]

    def by_cluster(self, metric: Metric, cells: Collection[Cell] | None = None) -> Ratios:
        """Over these trials, each as often as it is listed, or else over all."""
        ratios, clusters = self.ratios(metric), self._clusters
        if not clusters and self._has_one_draw:
            each: dict[Hashable, Sequence[float]] = {cell: ratios[cell] for cell in cells or ratios}
            if cells is None or len(each) == len(cells):
                return each
        totals = defaultdict[Hashable, list[float]](lambda: [0, 0])
        for cell in ratios if cells is None else cells:
            clip = clip_of(cell)
            own = totals[(clusters[clip],) if clip in clusters else clip]
            own[0] += ratios[cell][0]
            own[1] += ratios[cell][1]
        return totals

    def paired(self, other: "Row", metric: Metric) -> tuple[Ratios, Ratios, int]:
        """Both sides by cluster, on the trials that both completed, and how many those are.

        Each draw of a random condition pairs with the one trial of a condition that isn't.
        """
        theirs = other.ratios(metric)
        if other._has_one_draw and other.key[1] != self.key[1]:
            cells = [cell for cell in self.ratios(metric) if clip_of(cell) in theirs]
            partners: list[Cell] = list(map(clip_of, cells))
        else:
            cells = partners = [cell for cell in self.ratios(metric) if cell in theirs]
        return self.by_cluster(metric, cells), other.by_cluster(metric, partners), len(cells)

    def system(self, rows: Rows, kind: LatencyKind | None) -> System:
        statuses = Counter([result.status for result in self.results])
        answers = self.answers
        return System(
            *self.key,
            len(self.results),
            statuses["answered"],
            statuses["failed"],
            statuses["pending"],
            sum([result.scores is None for result in answers]),
            self.total,
            {metric.name: self._figure(metric) for metric in self.metrics},
            *self._common(rows),
            kind and usage.latency([result.latency_ms for result in answers], kind),
            usage.streaming(answers) if kind == "stream" else None,
            usage.cost(answers) if kind else None,
            dict(Counter([name for result in answers for name in result.capabilities])),
        )

    @cached_property
    def _has_one_draw(self) -> bool:
        return tuple not in set(map(type, self.scores))

    def _common(self, rows: Rows) -> tuple[WordErrors | None, int]:
        """WER on the trials that every provider with figures answered, and how many those are."""
        rivals = [row for key, row in rows.items() if key[1] == self.key[1] and row.scores]
        if rivals == [self] and len(self.answers) == len(self.results) and self.total:
            return self.total.wer, len(self.scores)
        common = set(self.scores).intersection(*(row.answered for row in rivals))
        shared = [own.wer for cell, own in self.scores.items() if cell in common and own.wer]
        return WordErrors.total(shared) if shared else None, len(shared)

    def _figure(self, metric: Metric) -> Figure:
        total = self.total and metric.getter()(self.total)
        assert total
        interval = statistics.interval(
            list(self.by_cluster(metric).values()),
            is_share=total.is_share,
            counts_things=total.figure == "rate" and isinstance(total.ratio[1], int),
        )
        return Figure(metric, total, interval, len(self.ratios(metric)))


def _cells(results: Iterable[TrialResult]) -> list[Cell]:
    trials = [result.trial for result in results]
    return [(trial.clip_id, trial.draw) if trial.draw else trial.clip_id for trial in trials]


def _pooled(scores: list[Scores]) -> Scores | None:
    """An empty answer misses every speaker and switch, but only for a provider that labels them."""
    if not scores:
        return None
    total = Scores.total(scores)
    if 0 < total.blank < len(scores):
        spoken = [each for each in scores if not each.blank]
        fields = [m.field for m in METRICS if m.uses_provider_labels and getattr(total, m.field)]
        never = [field for field in fields if not any(getattr(each, field) for each in spoken)]
        total = replace(total, **dict.fromkeys(never))
    return total
