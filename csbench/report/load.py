"""Summarising a results folder, from its store alone."""

import time
from collections import defaultdict
from pathlib import PurePosixPath

import msgspec

from csbench.errors import InputError
from csbench.records import Trial
from csbench.report.summary import (
    Provenance,
    ProviderRecord,
    Summary,
    TrialResult,
    summarize_systems,
)
from csbench.scoring.scorer import Scorer, Scores, ScoringSettings
from csbench.storage.results import Results
from csbench.storage.views import timestamp
from csbench.version import __version__

_decode_scores = msgspec.json.Decoder(Scores | None).decode


def summarize(results: Results) -> Summary:
    settings, origin = results.setting("scoring", ScoringSettings), results.setting("dataset", dict)
    if settings is None or origin is None:
        raise InputError(f"{results.folder} holds no results yet: run `csbench run` first")
    trials = []
    versions, dates = defaultdict[str, set[str]](set), defaultdict[str, list[float]](list)
    for row in results.outcomes():
        trial = Trial(row.provider, row.clip_id, row.condition, row.draw)
        if row.scores is None and row.status != "pending":
            message = "scoring was interrupted: run `csbench score`"
            trials.append(TrialResult(trial, "pending", cause="unscored", message=message))
            continue
        scores = _decode_scores(row.scores or "null")
        held = tuple(row.capabilities.split(",")) if row.capabilities else ()
        trials.append(
            TrialResult(trial, row.status, scores, row.latency_ms, row.cause, row.message, held)
        )
        if row.model_version:
            versions[row.provider].add(row.model_version)
        if row.fetched_at:
            dates[row.provider].append(row.fetched_at)

    clips = results.clips.values()
    languages = tuple(sorted({code for clip in clips for code in clip.languages}))
    provenance = Provenance(
        csbench=__version__,
        generated_at=timestamp(time.time()),
        manifest="/".join(PurePosixPath(origin["manifest"]).parts[-2:]).removeprefix("../"),
        clips=len(clips),
        audio_seconds=sum(clip.duration_ms for clip in clips) / 1000,
        languages=languages,
        synthetic_clips=sum(clip.fields.get("synthetic") is True for clip in clips),
        scoring=msgspec.to_builtins(settings),
        providers=[
            ProviderRecord(
                info,
                sorted(versions[name]),
                timestamp(min(dates[name])) if dates[name] else None,
                timestamp(max(dates[name])) if dates[name] else None,
            )
            for name, info in results.providers.items()
        ],
    )
    kinds = {name: info.latency_kind for name, info in results.providers.items()}
    signature = Scorer(settings).signature(languages)
    return Summary(signature, summarize_systems(trials, kinds), trials, provenance, results.folder)
