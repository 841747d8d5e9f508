"""Does an enhancer help? Each against the same audio without it, paired trial by trial."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from statistics import fmean

from csbench.records import ConditionInfo
from csbench.report.analysis import Analysis
from csbench.report.enhancement_summary import Contrast, FileEffect, Side, Spread, Study
from csbench.report.rows import Cell, Ratios, clip_of
from csbench.scoring.statistics import Estimate, positive_estimate
from csbench.scoring.timing import LeakedWords
from csbench.scoring.words import WordErrors

BATCH, STREAMING = "batch", "streaming"

Key = tuple[str, Cell]
"""A provider, and a clip in one draw."""


def studies(analysis: Analysis, conditions: Mapping[str, ConditionInfo]) -> list[Study]:
    enhanced = defaultdict(list)
    for name, info in conditions.items():
        if info.twin and any(condition == name for _, condition in analysis.rows):
            enhanced[info.twin].append(name)
    return [_Trials(analysis, raw, names).study() for raw, names in enhanced.items()]


class _Trials:
    def __init__(self, analysis: Analysis, raw: str, names: list[str]) -> None:
        self._analysis, self._raw, self._names = analysis, raw, names
        self._wers: dict[str, dict[Key, WordErrors]] = {name: {} for name in (raw, *names)}
        self._leaks: dict[str, dict[Key, LeakedWords]] = {name: {} for name in (raw, *names)}
        for (provider, condition), row in analysis.rows.items():
            if condition in self._wers:
                # An empty answer leaks nothing, but that counts only for one with word times.
                is_timed = row.total and row.total.leak
                for cell, wer, leak in zip(row.cells, row.wers, row.leaks, strict=True):
                    if wer:
                        self._wers[condition][provider, cell] = wer
                    if wer and leak and is_timed:
                        self._leaks[condition][provider, cell] = leak
        self._modes = {
            each.info.name: STREAMING if each.info.latency_kind == "stream" else BATCH
            for each in analysis.provenance.providers
        }

    def study(self) -> Study:
        keys = list(self._wers[self._raw])
        parts = defaultdict[str | None, list[Key]](list)
        if scenarios := self._analysis.scenarios:
            for key in sorted(keys, key=lambda key: scenarios[clip_of(key[1])]):
                parts[scenarios[clip_of(key[1])]].append(key)
        parts[None] = keys
        contrasts = [each for part in parts.items() for each in self._contrasts(*part)]
        files = [each for name in self._names for each in self._files(name)]
        return Study(self._raw, self._names, contrasts, self._spreads(keys), files)

    def _contrasts(self, scenario: str | None, keys: list[Key]) -> Iterator[Contrast]:
        """Each provider, each mode's providers pooled if there are both modes, and all pooled."""
        modes = sorted({self._modes[provider] for provider, _ in keys})
        scopes: list[tuple[str | None, str | None, list[Key]]] = []
        for mode in modes:
            of_mode = [key for key in keys if self._modes[key[0]] == mode]
            for provider in dict.fromkeys(provider for provider, _ in of_mode):
                scopes.append((mode, provider, [key for key in of_mode if key[0] == provider]))
            if len(modes) > 1:
                scopes.append((mode, None, of_mode))
        for scope_mode, scope_provider, own in [*scopes, (None, None, keys)]:
            names, common = self._common(own)
            if common:
                raw, *enhanced = self._sides(names, common)
                yield Contrast(scenario, scope_mode, scope_provider, len(common), raw, enhanced)

    def _common(self, keys: Sequence[Key]) -> tuple[list[str], list[Key]]:
        """Raw and the enhancers that have any of these trials, and the trials that all have."""
        names = [name for name in self._names if not self._wers[name].keys().isdisjoint(keys)]
        common = [key for key in keys if all(key in self._wers[name] for name in names)]
        return [self._raw, *names], common if names else []

    def _sides(self, names: Sequence[str], keys: Sequence[Key]) -> Iterator[Side]:
        timed = [key for key in keys if all(key in self._leaks[name] for name in names)]
        raw = self._by_cluster(self._raw, keys)
        for name in names:
            leaks = [self._leaks[name][key] for key in timed]
            change = None if name == self._raw else _change(self._by_cluster(name, keys), raw)
            leak = LeakedWords.total(leaks) if leaks else None
            yield Side(name, self._wer(name, keys), leak, change)

    def _wer(self, name: str, keys: Sequence[Key]) -> WordErrors:
        return WordErrors.total([self._wers[name][key] for key in keys])

    def _by_cluster(self, name: str, keys: Sequence[Key]) -> Ratios:
        """Providers that hear the same clip are in the same cluster: they are no new evidence."""
        grouped = defaultdict[Hashable, list[Key]](list)
        for key in keys:
            grouped[self._analysis.cluster_of(clip_of(key[1]))].append(key)
        return {cluster: self._wer(name, own).ratio for cluster, own in grouped.items()}

    def _spreads(self, keys: Sequence[Key]) -> list[Spread]:
        names, common = self._common(keys)
        cells = defaultdict[str, set[Cell]](set)
        for provider, cell in common:
            cells[provider].add(cell)
        if len(cells) < 2 or not (shared := set.intersection(*cells.values())):
            return []
        spreads = []
        for name in names:
            each = (self._wer(name, [(provider, cell) for cell in shared]) for provider in cells)
            if rates := [wer.rate for wer in each if wer.rate is not None]:
                spreads.append(Spread(name, min(rates), max(rates)))
        return spreads

    def _files(self, name: str) -> Iterator[FileEffect]:
        clips = defaultdict[str, dict[str, list[Key]]](lambda: defaultdict(list))
        for key in self._wers[name]:
            if key in self._wers[self._raw]:
                clips[clip_of(key[1])][key[0]].append(key)
        for clip, providers in clips.items():
            pairs = [
                (self._wer(self._raw, keys).rate, self._wer(name, keys).rate)
                for keys in providers.values()
            ]
            if rates := [(a, b) for a, b in pairs if a is not None and b is not None]:
                # Rounded, so that the same errors shared out differently are no difference.
                raw, enhanced = (round(fmean(side), 12) for side in zip(*rates, strict=True))
                yield FileEffect(clip, name, len(rates), raw, enhanced)


def _change(enhanced: Ratios, raw: Ratios) -> Estimate | None:
    """Its interval is symmetric in the logarithm of the ratio, so it never passes -100%."""
    ratio = positive_estimate([enhanced, raw], lambda rates: rates[0] / rates[1])
    if ratio is None:
        return None
    ends = ratio.interval
    return Estimate(ratio.value - 1, ends and (ends[0] - 1, ends[1] - 1))
