"""From trials' counts to a summary: systems with intervals, paired comparisons and slices."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path

from msgspec.structs import replace

from csbench.records import CLEAN
from csbench.report.grouping import Grouping
from csbench.report.rows import Row, Rows, make_rows
from csbench.report.summary import Comparison, Provenance, Slice, Summary, System, TrialResult
from csbench.scoring import statistics
from csbench.scoring.profile import LanguageProfile

Key = tuple[str, str]
"""A provider and a condition."""


class Analysis:
    def __init__(
        self,
        trials: list[TrialResult],
        grouping: Grouping,
        recordings: Mapping[str, str],
        provenance: Provenance,
        twins: Mapping[str, str] | None = None,
    ) -> None:
        """`twins` gives each condition that has an enhancer the one without it."""
        self._twins = twins or {}
        self.trials = trials
        self.grouping = grouping
        self.provenance = provenance
        self._unit, self._clusters = grouping.clusters(recordings)
        self.rows = make_rows(trials, self._clusters)

    @cached_property
    def scenarios(self) -> Mapping[str, str]:
        """Each clip's, or nothing if the dataset has only one."""
        return self.grouping.slices().get("scenario", {})

    def cluster_of(self, clip: str) -> Hashable:
        return (self._clusters[clip],) if clip in self._clusters else clip

    def summary(self, folder: Path | None) -> Summary:
        systems, comparisons = self._tables(self.rows)
        _correct([comparisons])
        scored = {r.trial.clip_id: r.scores for r in self.trials if r.scores}
        profiles = [scores.profile for scores in scored.values() if scores.profile]
        clusters = self._clusters
        return Summary(
            systems,
            comparisons,
            [each for pair in self.grouping.slices().items() for each in self._slices(*pair)],
            self.trials,
            LanguageProfile.total(profiles) if profiles else None,
            self._unit,
            len({clusters.get(clip, (clip,)) for clip in scored} if clusters else scored),
            self.provenance,
            folder,
        )

    def against(self, other: "Analysis", pairs: Iterable[tuple[Key, Key]]) -> list[Comparison]:
        """Systems of this run against systems of another, on this run's clusters."""
        theirs = make_rows(other.trials, self._clusters)
        return [each for a, b in pairs for each in _compare(self.rows[a], theirs[b])]

    def _slices(self, field: str, values: Mapping[str, str]) -> list[Slice]:
        parts = defaultdict(list)
        for result in self.trials:
            parts[values[result.trial.clip_id]].append(result)
        slices = [
            Slice(field, value, *self._tables(make_rows(parts[value], self._clusters, self.rows)))
            for value in sorted(parts)
        ]
        _correct([each.comparisons for each in slices])
        return slices

    def _tables(self, rows: Rows) -> tuple[list[System], list[Comparison]]:
        kinds = {each.info.name: each.info.latency_kind for each in self.provenance.providers}
        systems = [row.system(rows, kinds.get(key[0])) for key, row in rows.items()]
        return systems, [each for pair in _pairs(rows, self._twins) for each in _compare(*pair)]


def _pairs(rows: Rows, twins: Mapping[str, str]) -> Iterable[tuple[Row, Row]]:
    """Providers against each other in each condition, then each against its twin or `clean`."""
    for condition in dict.fromkeys(condition for _, condition in rows):
        yield from combinations([row for key, row in rows.items() if key[1] == condition], 2)
    for (provider, condition), row in rows.items():
        if condition != CLEAN and (base := rows.get((provider, twins.get(condition, CLEAN)))):
            yield row, base


def _compare(first: Row, second: Row) -> Iterable[Comparison]:
    for metric in first.metrics:
        if metric in second.metrics:
            ours, theirs, trials = first.paired(second, metric)
            a, b = list(ours.values()), list(theirs.values())
            if trials and (difference := statistics.difference(a, b)) is not None:
                test = statistics.paired_test(a, b) or (None, None)
                yield Comparison(metric, first.key, second.key, trials, len(a), difference, *test)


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
