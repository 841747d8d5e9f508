"""The summary that every report is rendered from, so that no two can disagree."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from csbench.records import LatencyKind, ProviderInfo, Record, Status, StreamFigures, Trial
from csbench.report.enhancement_summary import PerceptualQuality, Study, Unheard
from csbench.scoring.counts import Counts, ErrorRate
from csbench.scoring.languages import LanguageProfile
from csbench.scoring.scores import Metric, Scores
from csbench.scoring.settings import ScoringSettings
from csbench.scoring.statistics import ALPHA, Estimate, Interval
from csbench.scoring.words import WordErrors

DISCLAIMER = (
    "These figures describe these recordings, with these settings, on the dates shown. Other "
    "languages, accents, speakers, microphones or model versions can give another order, so this "
    "is no general ranking of providers."
)

Verdict = Literal["first is better", "second is better", "too close to call", "too few clusters"]


class TrialResult(Record, frozen=True):
    trial: Trial
    status: Status
    scores: Scores | None = None
    latency_ms: float | None = None
    cause: str | None = None
    message: str | None = None
    capabilities: tuple[str, ...] = ()
    cost_usd: float | None = None
    stream: StreamFigures | None = None


class Figure(Record, frozen=True):
    """One metric of one system."""

    metric: Metric
    counts: Counts
    interval: Interval | None
    trials: int
    """How many trials it could be scored on."""


class Latency(Record, frozen=True):
    p50: float
    p95: float
    kind: LatencyKind


class Streaming(Record, frozen=True, omit_defaults=False):
    first_partial_ms: Latency | None
    final_ms: Latency | None
    revised_words: int
    partial_words: int


class System(Record, frozen=True):
    """One provider under one condition."""

    provider: str
    condition: str
    clips: int
    answered: int
    failed: int
    pending: int
    unreferenced: int
    scores: Scores | None
    """Pooled. None if the provider answered nothing, or no clip has a reference."""
    figures: dict[str, Figure]
    """By name, such as `wer`, `werByLanguage.es` or `terms.recall`."""
    common_wer: WordErrors | None
    """On the trials that every provider which answered anything answered."""
    common_clips: int
    latency_ms: Latency | None
    streaming: Streaming | None
    cost_usd: float | None
    """The list price of its answers, cached or not. None if that of any is unknown."""
    capabilities: dict[str, int]
    """How many answers held each kind of annotation."""

    @property
    def wer(self) -> WordErrors | None:
        return self.scores.wer if self.scores else None

    @property
    def cer(self) -> ErrorRate | None:
        return self.scores.cer if self.scores else None


class Comparison(Record, frozen=True):
    """The first system's figure less the second's, on the trials that both completed."""

    metric: Metric
    first: tuple[str, str]
    """A provider and a condition."""
    second: tuple[str, str]
    trials: int
    clusters: int
    difference: float
    interval: Interval | None
    p_value: float | None
    adjusted_p_value: float | None = None
    """For WER alone: corrected for the number of WER comparisons in its table."""

    @property
    def verdict(self) -> Verdict:
        if self.p_value is None:
            return "too few clusters"
        if max(self.p_value, self.adjusted_p_value or 0) >= ALPHA:
            return "too close to call"
        first_wins = (self.difference < 0) == self.metric.lower_is_better
        return "first is better" if first_wins else "second is better"


class Slice(Record, frozen=True):
    """The clips that have one value in one field of the manifest."""

    field: str
    value: str
    systems: list[System]
    comparisons: list[Comparison]


class Degradation(Record, frozen=True, omit_defaults=False):
    """What one condition, or the mean of a category of them, does to one provider."""

    provider: str
    name: str
    category: str
    scenarios: int
    difficulty: float | None
    wer: Estimate | None
    cer: Estimate | None
    werd: Estimate | None
    nwer: Estimate | None
    nwerd: Estimate | None


class Stability(Record, frozen=True):
    provider: str
    condition: str
    clips: int
    wer_by_draw: list[float]
    variance: float


class Disparity(Record, frozen=True):
    provider: str
    condition: str
    field: str
    group: str
    against: str
    log_wer_ratio: Estimate
    """In base 2. Above zero, the group is heard worse."""


class Robustness(Record, frozen=True):
    conditions: list[Degradation]
    categories: list[Degradation]
    stability: list[Stability]
    disparity: list[Disparity]
    faults: dict[str, str]
    """What is wrong with a published difficulty that is used here, by condition."""


class ProviderRecord(Record, frozen=True, omit_defaults=False):
    info: ProviderInfo
    model_versions: list[str]
    first_response: str | None
    last_response: str | None


class Provenance(Record, frozen=True, omit_defaults=False):
    csbench: str
    generated_at: str
    dataset: str
    clips: int
    audio_seconds: float | None
    languages: tuple[str, ...]
    synthetic_clips: int
    scoring: ScoringSettings
    providers: list[ProviderRecord]


class Summary(msgspec.Struct, frozen=True):
    systems: list[System]
    comparisons: list[Comparison]
    slices: list[Slice]
    trials: Sequence[TrialResult]
    """Those of a large run are held packed, so each pass over them takes seconds."""
    tried_clips: int
    profile: LanguageProfile | None
    cluster_unit: str
    """What the intervals treat as independent: `speaker`, `recording` or `clip`."""
    clusters: int
    provenance: Provenance
    folder: Path | None
    """Where its reports are written."""
    robustness: Robustness | None = None
    enhancers: Sequence[Study] = ()
    quality: PerceptualQuality | None = None

    def __repr__(self) -> str:
        return f"<Summary of {len(self.trials)} trials: {self.signature}>"

    def _repr_markdown_(self) -> str:
        """What a notebook shows."""
        from csbench.report.markdown import render_overview

        return render_overview(self)

    @property
    def signature(self) -> str:
        return self.provenance.scoring.signature

    @property
    def complete(self) -> bool:
        return not self.unheard and not any(system.pending for system in self.systems)

    @property
    def unheard(self) -> Sequence[Unheard]:
        """Audio whose quality was asked for, and couldn't be scored."""
        return self.quality.unscored if self.quality else ()

    def unanswered(self) -> Iterator[TrialResult]:
        if any(system.failed or system.pending for system in self.systems):
            yield from (result for result in self.trials if result.status != "answered")

    def problems(self) -> Counter[tuple[str, Status, str, str]]:
        """Unanswered trials by provider, status and cause, each with its first message."""
        messages: dict[tuple[str, Status, str], str] = {}
        counts = Counter[tuple[str, Status, str, str]]()
        for result in self.unanswered():
            group = result.trial.provider, result.status, result.cause or ""
            counts[*group, messages.setdefault(group, result.message or "")] += 1
        if unheard := self.unheard:
            counts["(quality)", "pending", "quality", unheard[0].message] = len(unheard)
        return counts

    def order_changes(self) -> list[tuple[Comparison, Comparison]]:
        """Pairs of providers whose order the normaliser decides: one comparison for each order."""
        pairs: dict[tuple[tuple[str, str], ...], dict[bool, Comparison]] = {}
        for each in self.comparisons:
            rivals = each.first[0] != each.second[0]
            if rivals and each.metric.field == "wer_by_normalizer" and each.difference:
                orders = pairs.setdefault((each.first, each.second), {})
                orders.setdefault(each.difference < 0, each)
        return [(orders[True], orders[False]) for orders in pairs.values() if len(orders) == 2]
