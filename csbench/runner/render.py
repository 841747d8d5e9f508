"""Putting clips under conditions, once for all providers, before any of them is asked.

A recipe remembers the hash that it gave, so a rerun renders nothing.
"""

import hashlib
import logging
import os
import tempfile
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from functools import partial

from msgspec.structs import replace

from csbench.conditions.condition import ENHANCE, Condition
from csbench.conditions.planner import Planner
from csbench.conditions.recipe import Recipe
from csbench.errors import AudioError, EnhancerError, InputError, counted, first_few
from csbench.records import AudioInfo, AudioSource, Clip, Hearing, Problem, Record, Rendered
from csbench.runner.apart import each_apart
from csbench.storage.cache import Cache
from csbench.storage.files import storage_errors
from csbench.storage.renderings import RenderingFiles, write_rendering
from csbench.workers import batches, cores, in_pool, map_in_pool

log = logging.getLogger("csbench")

_BYTES_A_MILLISECOND = 32
_ROUND = 2048
_NOTICE_EVERY_SECONDS = 10


class Stimulus(Record, frozen=True):
    """What providers are to hear: one clip, under one condition, in one draw."""

    clip: Clip
    condition: str
    draw: int
    source: AudioSource
    audio: AudioInfo
    recipe: Recipe | None = None
    rendered: Rendered | None = None
    problem: Problem | None = None
    """Set if it couldn't be rendered. Then no provider is sent anything in its place."""

    @property
    def cell(self) -> Hearing:
        return self.clip.id, self.condition, self.draw


async def make_stimuli(
    clips: Sequence[Clip],
    audio: Mapping[str, AudioInfo],
    conditions: Sequence[Condition],
    draws: int,
    planner: Planner,
    cache: Cache,
    pool: Executor,
) -> list[Stimulus]:
    planned = [
        Stimulus(clip, name, draw, clip.source, audio[clip.id], recipe if recipe.actions else None)
        for clip, name, draw, recipe in planner.recipes(conditions, clips, draws)
    ]
    recipes = {each.recipe.hash: each for each in planned if each.recipe}
    files = RenderingFiles(cache.folder)
    done: dict[str, Rendered | Problem] = {}
    for recipe_hash, known in cache.renderings(recipes).items():
        kept = recipes[recipe_hash].recipe
        # A lost enhancer's output may not come out the same again, so it can't stand on its hash.
        if not (kept and kept.keep) or os.path.exists(files.path(known.audio.hash, keep=True)):  # noqa: ASYNC240, PTH110
            done[recipe_hash] = known
    if unknown := [each for recipe_hash, each in recipes.items() if recipe_hash not in done]:
        with storage_errors(f"the cache in {cache.folder}"):
            done |= await _render_all(unknown, files, cache, pool)
    stimuli = [
        _filled(each, done[each.recipe.hash], files) if each.recipe else each for each in planned
    ]
    _warn_of_lost_times(stimuli, conditions)
    return stimuli


def _warn_of_lost_times(stimuli: Sequence[Stimulus], conditions: Sequence[Condition]) -> None:
    for condition in (each for each in conditions if each.enhancers):
        name, twin = condition.name, condition.twin.name
        lost = [s.cell for s in stimuli if s.rendered and s.rendered.time_scale is None]
        timeless = {clip for clip, own, _ in lost if own == twin}
        if ids := {clip: None for clip, own, _ in lost if own == name and clip not in timeless}:
            log.warning("%s changes the length of %s: no times fit there.", name, first_few(ids))


async def _render_all(
    stimuli: Sequence[Stimulus], files: RenderingFiles, cache: Cache, pool: Executor
) -> dict[str, Rendered | Problem]:
    """By recipe, what it gave or why it couldn't. Each round is remembered as soon as it ends."""
    recipes = [(s.recipe, s.audio.duration_ms * _BYTES_A_MILLISECOND) for s in stimuli if s.recipe]
    room = files.make_room(sum(size for recipe, size in recipes if not recipe.keep))
    slow, work = [], []
    for recipe, size in recipes:
        if recipe.keep:
            slow.append((recipe, True))
        else:
            room -= size
            work.append((recipe, room >= 0))
    log.info(
        "Rendering %s.", counted(len(stimuli), "clip under a condition", "clips under conditions")
    )
    done: dict[str, Rendered | Problem] = {}

    def keep(found: Mapping[str, Rendered | Problem]) -> None:
        cache.keep_renderings({k: each for k, each in found.items() if isinstance(each, Rendered)})
        done.update(found)

    noticed = time.monotonic()
    for part in batches(work, _ROUND):
        size = max(len(part) // (4 * cores()), 1)
        made = await map_in_pool(pool, partial(_render, files), part, size)
        keep({recipe.hash: each for (recipe, _), each in zip(part, made, strict=True)})
        if time.monotonic() - noticed > _NOTICE_EVERY_SECONDS:
            log.info("Rendered %s of %s.", f"{len(done):,}", f"{len(stimuli):,}")
            noticed = time.monotonic()
    await each_apart(
        partial(_render, files),
        slow,
        lambda item, made: keep({item[0].hash: made or _crashed(item[0])}),
    )
    return done


def _crashed(recipe: Recipe) -> Problem:
    steps = "+".join(action.key for action in recipe.actions)
    enhances = any(action.effect == ENHANCE for action in recipe.actions)
    message = f"{steps} crashed its process, or ran out of memory"
    return Problem("pending", "enhancer" if enhances else "condition", message)


def _filled(stimulus: Stimulus, outcome: Rendered | Problem, files: RenderingFiles) -> Stimulus:
    if isinstance(outcome, Problem):
        return replace(stimulus, problem=outcome)
    assert stimulus.recipe
    source = AudioSource(files.path(outcome.audio.hash, keep=stimulus.recipe.keep))
    return replace(stimulus, source=source, audio=outcome.audio, rendered=outcome)


def _render(files: RenderingFiles, work: tuple[Recipe, bool]) -> Rendered | Problem:
    """In a worker."""
    recipe, store = work
    try:
        data, rendered = _rendered(recipe)
    except InputError as error:
        cause = "enhancer" if isinstance(error, EnhancerError) else "condition"
        return Problem("pending", cause, str(error))
    if store:
        write_rendering(
            files.path(rendered.audio.hash, keep=recipe.keep), data, durably=recipe.keep
        )
    return rendered


def _rendered(recipe: Recipe) -> tuple[bytes, Rendered]:
    from csbench.audio.encode import to_wav
    from csbench.conditions.render import render

    made = render(recipe)
    data = to_wav(made.samples, made.rate)
    duration_ms = round(1000 * len(made.samples) / made.rate)
    info = AudioInfo(hashlib.sha256(data).hexdigest(), duration_ms, "wav")
    return data, Rendered(info, made.time_scale, made.labels)


@asynccontextmanager
async def rendered_again(
    recipe: Recipe, audio_hash: str, pool: Executor
) -> AsyncIterator[AudioSource]:
    """A rendering that there was no room to store, for as long as one request needs it."""
    with tempfile.TemporaryDirectory(prefix="csbench-") as folder:
        await in_pool(pool, render_again, recipe, audio_hash, f"{folder}/audio.wav")
        yield AudioSource(f"{folder}/audio.wav")


def render_again(recipe: Recipe, audio_hash: str, path: str) -> None:
    try:
        data, rendered = _rendered(recipe)
    except InputError as error:
        raise AudioError(str(error)) from None
    if rendered.audio.hash != audio_hash:
        raise AudioError("its condition no longer gives the audio that it gave before")
    write_rendering(path, data, durably=False)
