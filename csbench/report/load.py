"""Summarising a results folder, from its store alone."""

import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath

import msgspec

from csbench.errors import InputError
from csbench.records import StreamFigures, Trial
from csbench.report.analysis import Analysis
from csbench.report.enhancement import studies
from csbench.report.grouping import Grouping
from csbench.report.quality import perceptual_quality
from csbench.report.robustness import robustness
from csbench.report.summary import (
    Provenance,
    ProviderRecord,
    Summary,
    TrialResult,
)
from csbench.scoring.languages import languages_of
from csbench.scoring.scores import decode_scores
from csbench.scoring.settings import ScoringSettings
from csbench.storage.packed import Packed
from csbench.storage.results import Results
from csbench.storage.views import timestamp
from csbench.version import __version__


def stored_scoring(results: Results) -> ScoringSettings:
    settings = results.setting("scoring", ScoringSettings)
    if settings is None:
        raise InputError(f"{results.folder} holds no results yet: run `csbench run` first")
    return settings


def dataset_languages(results: Results) -> tuple[str, ...]:
    clips = results.clips.values()
    each = {languages_of(c.reference, c.languages) if c.reference else c.languages for c in clips}
    return tuple(sorted({code for codes in each for code in codes}))


def summarize(
    results: Results, settings: ScoringSettings, others: Mapping[str, Analysis] | None = None
) -> Summary:
    """`others` holds runs on the robustness benchmark's other data sets, by scenario."""
    analysis = load_analysis(results, settings)
    conditions, quality = results.conditions(), None
    if model := results.quality_model:
        quality = perceptual_quality(model, results.qualities, analysis, conditions)
    return msgspec.structs.replace(
        analysis.summary(results.folder),
        robustness=robustness(analysis, conditions, others or {}),
        enhancers=studies(analysis, conditions),
        quality=quality,
    )


def load_analysis(results: Results, settings: ScoringSettings) -> Analysis:
    origin = results.setting("dataset", dict) or {"manifest": ""}
    trials = Packed(TrialResult)
    versions, dates = defaultdict[str, set[str]](set), dict[str, tuple[float, float]]()
    for row in results.outcomes():
        trial = Trial(row.provider, row.clip_id, row.condition, row.draw)
        if row.scores is None and row.status != "pending":
            message = "scoring was interrupted: run `csbench score`"
            trials.append(TrialResult(trial, "pending", cause="unscored", message=message))
            continue
        scores = decode_scores(row.scores or "null")
        held = tuple(row.capabilities.split(",")) if row.capabilities else ()
        stream = msgspec.json.decode(row.stream, type=StreamFigures) if row.stream else None
        facts = row.latency_ms, row.cause, row.message, held, row.cost_usd, stream
        trials.append(TrialResult(trial, row.status, scores, *facts))
        if row.model_version:
            versions[row.provider].add(row.model_version)
        if at := row.fetched_at:
            first, last = dates.get(row.provider, (at, at))
            dates[row.provider] = min(first, at), max(last, at)

    clips = results.clips.values()
    provenance = Provenance(
        csbench=__version__,
        generated_at=timestamp(time.time()),
        dataset="/".join(PurePosixPath(origin["manifest"]).parts[-2:]).removeprefix("../"),
        clips=len(clips),
        audio_seconds=sum(clip.duration_ms for clip in clips) / 1000,
        languages=dataset_languages(results),
        synthetic_clips=sum(clip.fields.get("synthetic") is True for clip in clips),
        scoring=settings,
        providers=[
            ProviderRecord(
                info,
                sorted(versions[name]),
                timestamp(dates[name][0]) if name in dates else None,
                timestamp(dates[name][1]) if name in dates else None,
            )
            for name, info in results.providers.items()
        ],
    )
    recordings = {clip.id: clip.source.path for clip in clips if not clip.source.is_whole}
    twins = {name: info.twin for name, info in results.conditions().items() if info.twin}
    return Analysis(trials, Grouping(clips, settings), recordings, provenance, twins)
