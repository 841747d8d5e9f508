"""Putting clips under conditions, once for all providers, before any of them is asked.

A recipe remembers the hash that it gave, so a rerun renders nothing.
"""

import hashlib
import logging
import tempfile
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from csbench.conditions.condition import ENHANCE
from csbench.conditions.recipe import Recipe
from csbench.errors import AudioError, EnhancerError, InputError, counted
from csbench.records import AudioInfo, AudioSource, Problem, Rendered
from csbench.runner.apart import each_apart
from csbench.storage.cache import Cache
from csbench.storage.files import storage_errors
from csbench.storage.packed import in_parts
from csbench.storage.renderings import RenderingFiles, write_rendering
from csbench.workers import cores, in_pool, map_in_pool

log = logging.getLogger("csbench")

_BYTES_A_MILLISECOND = 32
_NOTICE_S = 10


class Renderer:
    def __init__(self, cache: Cache, pool: Executor) -> None:
        self.files = RenderingFiles(cache.folder)
        self._cache = cache
        self._pool = pool
        self._room = 0

    def known(self, recipes: Sequence[Recipe]) -> list[Rendered | None]:
        """What each gave before, if anything."""
        hashes = [recipe.hash if recipe.actions else "" for recipe in recipes]
        found = self._cache.renderings(filter(None, hashes))
        return [self._usable(r, found.get(key)) for r, key in zip(recipes, hashes, strict=True)]

    async def render(
        self, work: Iterable[tuple[Recipe, int]], count: int, spare_ms: int
    ) -> AsyncIterator[Rendered | Problem]:
        """For each recipe, with its clip's length, what it gives or why it can't.

        `spare_ms` is the length of those that needn't be stored.
        """
        log.info(
            "Rendering %s.", counted(count, "clip under a condition", "clips under conditions")
        )
        done, noticed = 0, time.monotonic()
        with storage_errors(f"the cache in {self._cache.folder}"):
            self._room = self.files.make_room(spare_ms * _BYTES_A_MILLISECOND)
            for part in in_parts(work):
                for outcome in await self._round(part):
                    yield outcome
                if (done := done + len(part)) < count and time.monotonic() > noticed + _NOTICE_S:
                    log.info("Rendered %s of %s.", f"{done:,}", f"{count:,}")
                    noticed = time.monotonic()

    async def _round(self, part: Sequence[tuple[Recipe, int]]) -> list[Rendered | Problem]:
        """Clips with the same audio share a recipe, which is carried out once."""
        hashes = [recipe.hash for recipe, _ in part]
        distinct = dict(zip(hashes, part, strict=True))
        known = zip(distinct, self.known([recipe for recipe, _ in distinct.values()]), strict=True)
        done: dict[str, Rendered | Problem] = {key: each for key, each in known if each}
        slow, quick = [], []
        for recipe, length_ms in (each for key, each in distinct.items() if key not in done):
            if recipe.keep:
                slow.append((recipe, True))
            else:
                self._room -= length_ms * _BYTES_A_MILLISECOND
                quick.append((recipe, self._room >= 0))

        def keep(found: Mapping[str, Rendered | Problem]) -> None:
            made = {key: each for key, each in found.items() if isinstance(each, Rendered)}
            self._cache.keep_renderings(made)
            done.update(found)

        render = partial(_render, self.files)
        made = await map_in_pool(self._pool, render, quick, max(len(quick) // (4 * cores()), 1))
        keep({recipe.hash: each for (recipe, _), each in zip(quick, made, strict=True)})
        await each_apart(
            render, slow, lambda item, made: keep({item[0].hash: made or _crashed(item[0])})
        )
        return [done[key] for key in hashes]

    def _usable(self, recipe: Recipe, known: Rendered | None) -> Rendered | None:
        """A lost enhancer's output may not come out the same again, so its hash is not enough."""
        if (
            known
            and recipe.keep
            and not Path(self.files.path(known.audio.hash, keep=True)).exists()
        ):
            return None
        return known


def _crashed(recipe: Recipe) -> Problem:
    steps = "+".join(action.key for action in recipe.actions)
    enhances = any(action.effect == ENHANCE for action in recipe.actions)
    message = f"{steps} crashed its process, or ran out of memory"
    return Problem("pending", "enhancer" if enhances else "condition", message)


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
