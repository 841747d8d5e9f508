"""From trials' counts to a summary: systems with intervals, paired comparisons and slices."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path

from msgspec.structs import replace

from csbench.records import CLEAN
from csbench.report.grouping import Grouping
from csbench.report.rows import Key, Row, Rows, answered_by_all, make_rows, slice_rows
from csbench.report.summary import Comparison, Provenance, Slice, Summary, System, TrialResult
from csbench.scoring import statistics
from csbench.scoring.languages import LanguageProfile
from csbench.storage.packed import in_parts


class Analysis:
    def __init__(
        self,
        trials: Sequence[TrialResult],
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
        tried, scored, profile = _clips(self.trials)
        return Summary(
            systems,
            comparisons,
            [each for pair in self.grouping.slices().items() for each in self._slices(*pair)],
            self.trials,
            tried,
            profile,
            self._unit,
            len(set(map(self.cluster_of, scored)) if self._clusters else scored),
            self.provenance,
            folder,
        )

    def against(self, other: "Analysis", pairs: Iterable[tuple[Key, Key]]) -> list[Comparison]:
        """Systems of this run against systems of another, on this run's clusters."""
        theirs = make_rows(other.trials, self._clusters)
        return [each for a, b in pairs for each in _compare(self.rows[a], theirs[b])]

    def _slices(self, field: str, values: Mapping[str, str]) -> list[Slice]:
        parts = slice_rows(self.trials, self._clusters, values, self.rows)
        slices = [Slice(field, value, *self._tables(parts[value])) for value in sorted(parts)]
        _correct([each.comparisons for each in slices])
        return slices

    def _tables(self, rows: Rows) -> tuple[list[System], list[Comparison]]:
        kinds = {each.info.name: each.info.latency_kind for each in self.provenance.providers}
        rivals = defaultdict(list)
        for (_, condition), row in rows.items():
            rivals[condition].append(row)
        systems: dict[Key, System] = {}
        for own in rivals.values():
            common = answered_by_all(own)
            systems |= {row.key: row.system(common, kinds.get(row.key[0])) for row in own}
        # Providers against each other in each condition, then each against its twin or `clean`.
        pairs = [pair for own in rivals.values() for pair in combinations(own, 2)]
        for (provider, name), row in rows.items():
            if name != CLEAN and (base := rows.get((provider, self._twins.get(name, CLEAN)))):
                pairs.append((row, base))
        return [systems[key] for key in rows], [each for pair in pairs for each in _compare(*pair)]


def _clips(trials: Iterable[TrialResult]) -> tuple[int, set[str], LanguageProfile | None]:
    """How many clips were tried, those that were scored, and the profile of their references."""
    tried, scored, profiled = set[str](), set[str](), set[str]()
    totals = []
    for part in in_parts(trials):
        tried.update([result.trial.clip_id for result in part])
        found = {result.trial.clip_id: result.scores for result in part if result.scores}
        scored.update(found)
        if new := {c: s.profile for c, s in found.items() if s.profile and c not in profiled}:
            profiled.update(new)
            totals.append(LanguageProfile.total(list(new.values())))
    return len(tried), scored, LanguageProfile.total(totals) if totals else None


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
