"""Scoring how the audio sounds, once for all providers. What is measured is cached by content."""

import logging
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from csbench.audio.quality import RATE, Wanted, difficulty, scored_spans
from csbench.audio.quality.model import Model
from csbench.audio.scratch import scratch_folder
from csbench.conditions.enhancers.preparation import stays_here
from csbench.conditions.recipe import Recipe, Resource, digest
from csbench.conditions.rendering import as_heard
from csbench.errors import InputError, counted
from csbench.executors import Crash, Pool, in_pool
from csbench.records import CLEAN, AudioSource, ConditionInfo, Quality, Record
from csbench.runner.busy import each_with_notices
from csbench.runner.render import as_before
from csbench.runner.stimuli import Stimuli, Stimulus
from csbench.storage.cache import Cache
from csbench.storage.packed import in_parts
from csbench.storage.results import Results

if TYPE_CHECKING:
    from csbench.audio.samples import Samples

log = logging.getLogger("csbench")

_VERSION = 1
"""Raise it with any change to a measure, or caches will go on serving the old one."""


class _Work(Record, frozen=True):
    key: str
    heard: Resource
    recipe: Recipe | None
    clean: Resource | None
    wanted: Wanted


async def check_model(model: Model, pool: Pool) -> None:
    """A wrong checkpoint should be found before anything is paid for."""
    if model.is_checkpoint:
        await in_pool(pool.local, _try, model)


async def score_quality(
    stimuli: Stimuli, model: Model, results: Results, cache: Cache, pool: Pool
) -> None:
    try:
        with pool.apart() as apart:
            for part in in_parts(stimuli, 20_000):
                await _score(part, stimuli, model, results, cache, apart)
    finally:
        _record_difficulties(results)


async def _score(
    part: Sequence[Stimulus],
    stimuli: Stimuli,
    model: Model,
    results: Results,
    cache: Cache,
    pool: Pool,
) -> None:
    conditions = results.conditions()
    has_pesq = find_spec("pesq") is not None
    every = {
        s.hearing: _work(s, stimuli.recipe(s.hearing), conditions[s.condition], model, has_pesq)
        for s in part
        if not s.problem
    }
    found = cache.qualities(work.key for work in every.values())

    def keep(work: _Work, quality: Quality | Crash) -> None:
        if isinstance(quality, Crash):
            quality = Quality(problem=f"it can't be measured: {quality}")
        found[work.key] = quality
        if not quality.problem:
            cache.keep_quality(work.key, quality)

    try:
        if unknown := {work.key: work for work in every.values() if work.key not in found}:
            log.info("Scoring %s with %s.", counted(len(unknown), "recording"), model.name)
            measure = partial(_measure, model, AudioSource(model.path))
            await each_with_notices(pool, measure, [_lean(w, pool) for w in unknown.values()], keep)
    finally:
        scored = {heard: found[work.key] for heard, work in every.items() if work.key in found}
        unrendered = {s.hearing: Quality(problem=s.problem.message) for s in part if s.problem}
        results.set_qualities(model.name, scored | unrendered)


def _lean(work: _Work, pool: Pool) -> _Work:
    """A cluster is sent a recipe's files, so it gets the recipe only if it needs it, and may."""
    if work.recipe and pool.is_cluster and (stays_here(work.recipe) or _is_stored(work)):
        return replace(work, recipe=None)
    return work


def _is_stored(work: _Work) -> bool:
    return Path(work.heard.source.path).exists()


def _work(
    stimulus: Stimulus, steps: Recipe, condition: ConditionInfo, model: Model, has_pesq: bool
) -> _Work:
    rendered, recipe, audio = stimulus.rendered, steps if steps.actions else None, stimulus.audio
    reference = as_heard(stimulus.clip.reference, rendered)
    labels = reference.labels if reference else rendered.labels if rendered else ()
    scale = rendered.time_scale if rendered else None
    # A clip is the clean signal only for what we add to it. An enhancer may improve on the clip.
    is_known = scale is not None and condition.twin != CLEAN
    clean = recipe.audio if recipe and is_known else None
    plain = condition.twin is None
    own = stimulus.clip.reference
    lost_labels = (
        not plain and not labels and ((own and own.labels) or (recipe and recipe.adds_a_voice))
    )
    wanted = Wanted(
        () if lost_labels else scored_spans(labels, audio.duration_ms),
        fidelity=is_known and scale == 1,
        p808=plain,
        pesq=plain and is_known and has_pesq,
    )
    key = digest([_VERSION, audio.hash, model.hash, wanted, clean and clean.hash])
    return _Work(key, Resource(stimulus.source, audio.hash), recipe, clean, wanted)


def _record_difficulties(results: Results) -> None:
    conditions = results.conditions()
    for name, info in conditions.items():
        if qualities := results.qualities(name):
            conditions[name] = replace(info, difficulty=difficulty(list(qualities.values())))
    results.set_setting("conditions", conditions)


def _measure(model: Model, weights: AudioSource, work: _Work) -> Quality:
    """In a worker, which may have the model's file in another place."""
    from csbench.audio.quality.measure import measure

    try:
        model = replace(model, path=weights.path)
        if work.recipe and not _is_stored(work):
            with scratch_folder() as folder:
                path = f"{folder}/audio.wav"
                Path(path).write_bytes(as_before(work.recipe, work.heard.hash))
                heard = _samples(Resource(AudioSource(path), work.heard.hash))
        else:
            heard = _samples(work.heard)
        return measure(heard, _samples(work.clean) if work.clean else None, work.wanted, model)
    except InputError as error:
        return Quality(problem=str(error))


def _samples(audio: Resource) -> "Samples":
    from csbench.conditions.effects.levels import read

    return read(audio, RATE).samples


def _try(model: Model) -> None:
    import numpy as np

    from csbench.audio.quality.measure import measure

    measure(np.zeros(RATE, np.float32), None, Wanted(((0, 1000),)), model)
