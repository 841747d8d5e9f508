"""The summary that every report is rendered from, so that no two can disagree."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from csbench.records import Json, LatencyKind, ProviderInfo, Record, Status, Trial
from csbench.scoring.counts import Counts, ErrorRate
from csbench.scoring.scorer import NO_REFERENCE, Scores, not_available
from csbench.scoring.wer import WordErrors

FORMAT_VERSION = 1
DISCLAIMER = (
    "These figures describe these recordings, with these settings, on the dates shown. Other "
    "languages, accents, speakers, microphones or model versions can give another order, so this "
    "is no general ranking of providers."
)


class TrialResult(Record, frozen=True):
    trial: Trial
    status: Status
    scores: Scores | None = None
    latency_ms: float | None = None
    cause: str | None = None
    message: str | None = None
    capabilities: tuple[str, ...] = ()


class Latency(Record, frozen=True):
    p50: float
    p95: float
    kind: LatencyKind


class System(msgspec.Struct, frozen=True):
    """One provider under one condition."""

    provider: str
    condition: str
    clips: int
    answered: int
    failed: int
    pending: int
    unreferenced: int
    wer: WordErrors | None
    cer: ErrorRate | None
    common_wer: WordErrors | None
    """On the trials that every provider which answered anything answered."""
    common_clips: int
    latency_ms: Latency | None
    capabilities: dict[str, int]
    """How many answers held each kind of annotation."""

    @property
    def why_unscored(self) -> str:
        return NO_REFERENCE if self.answered else "the provider answered nothing"

    def as_json(self) -> Json:
        def shown(counts: Counts | None, reason: str = self.why_unscored) -> Json:
            return counts.as_json() if counts else not_available(reason)

        return {
            "provider": self.provider,
            "condition": self.condition,
            "clips": self.clips,
            "answered": self.answered,
            "failed": self.failed,
            "pending": self.pending,
            "unreferenced": self.unreferenced,
            "wer": shown(self.wer),
            "cer": shown(self.cer),
            "commonWer": shown(self.common_wer, "no scored clip was answered by every provider"),
            "commonClips": self.common_clips,
            "latencyMs": msgspec.to_builtins(self.latency_ms) or not_available("nothing was timed"),
            "capabilities": self.capabilities,
        }


class ProviderRecord(Record, frozen=True, omit_defaults=False):
    info: ProviderInfo
    model_versions: list[str]
    first_response: str | None
    last_response: str | None


class Provenance(Record, frozen=True, omit_defaults=False):
    csbench: str
    generated_at: str
    manifest: str
    clips: int
    audio_seconds: float
    languages: tuple[str, ...]
    synthetic_clips: int
    scoring: Json
    providers: list[ProviderRecord]


class Summary(msgspec.Struct, frozen=True):
    signature: str
    systems: list[System]
    trials: list[TrialResult]
    provenance: Provenance
    folder: Path
    """Where its reports are written."""

    def __repr__(self) -> str:
        return f"<Summary of {len(self.trials)} trials: {self.signature}>"

    @property
    def complete(self) -> bool:
        return not any(system.pending for system in self.systems)

    def problems(self) -> Counter[tuple[str, Status, str, str]]:
        """Unanswered trials by provider, status and cause, each with its first message."""
        messages: dict[tuple[str, Status, str], str] = {}
        counts = Counter[tuple[str, Status, str, str]]()
        for result in self.trials:
            if result.cause:
                group = result.trial.provider, result.status, result.cause
                counts[*group, messages.setdefault(group, result.message or "")] += 1
        return counts

    def as_json(self) -> Json:
        return {
            "formatVersion": FORMAT_VERSION,
            "signature": self.signature,
            "complete": self.complete,
            "disclaimer": DISCLAIMER,
            "systems": [system.as_json() for system in self.systems],
            "provenance": msgspec.to_builtins(self.provenance),
            "trials": [_trial_json(result) for result in self.trials],
        }

    def errors_json(self) -> list[Json]:
        return [
            _heading(result) | {"cause": result.cause, "message": result.message}
            for result in self.trials
            if result.cause
        ]


def summarize_systems(trials: Sequence[TrialResult], kinds: dict[str, LatencyKind]) -> list[System]:
    groups = defaultdict[tuple[str, str], list[TrialResult]](list)
    answered = defaultdict[str, dict[str, set[tuple[str, int]]]](dict)
    for result in trials:
        trial = result.trial
        groups[trial.provider, trial.condition].append(result)
        if result.status == "answered":
            own = answered[trial.condition].setdefault(trial.provider, set())
            own.add((trial.clip_id, trial.draw))
    common = {name: set.intersection(*each.values()) for name, each in answered.items()}
    return [
        _system(results, common.get(condition, set()), kinds.get(provider))
        for (provider, condition), results in groups.items()
    ]


def _system(
    results: Sequence[TrialResult], common: set[tuple[str, int]], kind: LatencyKind | None
) -> System:
    statuses = Counter(result.status for result in results)
    answers = [result for result in results if result.status == "answered"]
    scores = [result.scores for result in results if result.scores] if answers else []
    shared = [
        result.scores.wer
        for result in answers
        if result.scores and (result.trial.clip_id, result.trial.draw) in common
    ]
    times = sorted(result.latency_ms for result in answers if result.latency_ms is not None)
    return System(
        results[0].trial.provider,
        results[0].trial.condition,
        clips=len(results),
        answered=statuses["answered"],
        failed=statuses["failed"],
        pending=statuses["pending"],
        unreferenced=sum(result.scores is None for result in answers),
        wer=WordErrors.total([each.wer for each in scores]) if scores else None,
        cer=ErrorRate.total([each.cer for each in scores]) if scores else None,
        common_wer=WordErrors.total(shared) if shared else None,
        common_clips=len(shared),
        latency_ms=Latency(_quantile(times, 0.5), _quantile(times, 0.95), kind)
        if times and kind
        else None,
        capabilities=dict(Counter(name for result in answers for name in result.capabilities)),
    )


def _quantile(ordered: Sequence[float], share: float) -> float:
    """Interpolated between the two nearest values, as numpy does."""
    below, part = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return round(low + (high - low) * part, 2)


def _heading(result: TrialResult) -> Json:
    trial = result.trial
    return {
        "provider": trial.provider,
        "condition": trial.condition,
        "audioId": trial.clip_id,
        "status": result.status,
    }


def _trial_json(result: TrialResult) -> Json:
    scores = result.scores.as_json() if result.scores else {}
    return _heading(result) | scores | {"latencyMs": result.latency_ms}
