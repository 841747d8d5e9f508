"""report.json and errors.json."""

from collections.abc import Iterable, Iterator

import msgspec

from csbench.files import pretty_json
from csbench.records import Json
from csbench.report.enhancement_json import study_json
from csbench.report.summary import DISCLAIMER, Comparison, Summary, System, TrialResult
from csbench.scoring.scores import METRICS, NO_REFERENCE, not_available
from csbench.storage.packed import in_parts

FORMAT_VERSION = 1


def summary_json(summary: Summary) -> Json:
    """All but the trials."""
    profile = summary.profile
    return {
        "formatVersion": FORMAT_VERSION,
        "signature": summary.signature,
        "complete": summary.complete,
        "disclaimer": DISCLAIMER,
        "systems": list(map(_system, summary.systems)),
        "comparisons": list(map(_comparison, summary.comparisons)),
        "orderDependsOnNormalizer": [
            {
                "providers": [a.first[0], a.second[0]],
                "condition": a.first[1],
                "leadsUnder": [a.metric.part, b.metric.part],
            }
            for a, b in summary.order_changes()
        ],
        "clusters": {"unit": summary.cluster_unit, "count": summary.clusters},
        "slices": [
            {
                "field": each.field,
                "value": each.value,
                "systems": [_system(system, with_missing=False) for system in each.systems],
                "comparisons": list(map(_comparison, each.comparisons)),
            }
            for each in summary.slices
        ],
        **({"robustness": msgspec.to_builtins(summary.robustness)} if summary.robustness else {}),
        "enhancers": list(map(study_json, summary.enhancers)),
        "quality": msgspec.to_builtins(summary.quality) or not_available("needs --quality"),
        "profile": profile.as_json() if profile else not_available("needs language tags"),
        "provenance": msgspec.to_builtins(summary.provenance),
    }


def report_json(summary: Summary) -> Iterator[bytes]:
    yield pretty_json(summary_json(summary)).removesuffix(b"\n}\n") + b',\n  "trials": '
    yield from _a_line_each(map(_trial, summary.trials), b"  ")
    yield b"}\n"


def errors_json(summary: Summary) -> Iterator[bytes]:
    errors = (_heading(r) | {"cause": r.cause, "message": r.message} for r in summary.unanswered())
    return _a_line_each(errors, b"")


def _a_line_each(values: Iterable[Json], indent: bytes) -> Iterator[bytes]:
    """A JSON array, a part at a time."""
    yield b"["
    start = between = b"\n  " + indent
    for part in in_parts(map(msgspec.json.encode, values)):
        yield start + (b"," + between).join(part)
        start = b"," + between
    yield b"]\n" if start == between else b"\n" + indent + b"]\n"


def _system(system: System, *, with_missing: bool = True) -> Json:
    names = ("provider", "condition", "clips", "answered", "failed", "pending", "unreferenced")
    shown = {name: getattr(system, name) for name in names}
    if system.scores:
        shown |= msgspec.structs.replace(system.scores, lost=()).as_json(with_missing=with_missing)
    else:
        reason = NO_REFERENCE if system.answered else "the provider answered nothing"
        shown |= {metric.key: not_available(reason) for metric in METRICS if metric.needs}
    for figure in system.figures.values():
        place, part = shown[figure.metric.key], figure.metric.part
        if part is None or isinstance(place[part], dict):
            (place[part] if part else place).update(interval=figure.interval, trials=figure.trials)
        else:
            place[f"{part}Interval"] = figure.interval
    common = system.common_wer
    return shown | {
        "commonWer": common.as_json() if common else not_available("no scored clip is common"),
        "commonClips": system.common_clips,
        "latencyMs": msgspec.to_builtins(system.latency_ms) or not_available("nothing was timed"),
        **({"streaming": msgspec.to_builtins(system.streaming)} if system.streaming else {}),
        "costUsd": system.cost_usd,
        "capabilities": system.capabilities,
    }


def _comparison(each: Comparison) -> Json:
    return {
        "metric": each.metric.name,
        "first": {"provider": each.first[0], "condition": each.first[1]},
        "second": {"provider": each.second[0], "condition": each.second[1]},
        "trials": each.trials,
        "clusters": each.clusters,
        "difference": each.difference,
        "interval": each.interval,
        "pValue": each.p_value,
        "adjustedPValue": each.adjusted_p_value,
        "verdict": each.verdict,
    }


def _heading(result: TrialResult) -> Json:
    trial = result.trial
    heading = {"provider": trial.provider, "condition": trial.condition, "audioId": trial.clip_id}
    return heading | {"draw": trial.draw, "status": result.status}


def _trial(result: TrialResult) -> Json:
    scores = result.scores.as_json(with_missing=False) if result.scores else {}
    return _heading(result) | scores | {"latencyMs": result.latency_ms, "costUsd": result.cost_usd}
