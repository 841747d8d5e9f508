"""Checking all of a dataset's audio before anything is spent."""

import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import TypeVar

from more_itertools import chunked
from msgspec.structs import replace

from csbench.audio.identity import as_heard, source_hash
from csbench.audio.inspect import inspect, survey
from csbench.errors import AudioError, counted, first_few
from csbench.executors import Crash, Pool, map_in_pool
from csbench.providers.failure import Cause, Failure
from csbench.records import AudioInfo, AudioSource, Clip, Remark
from csbench.storage.cache import Cache

log = logging.getLogger("csbench")

Item = TypeVar("Item")
Result = TypeVar("Result")
Surveys = dict[str, tuple[str, AudioInfo | None] | AudioError | Crash]
"""By path."""

_AT_A_TIME = 20_000
_CHECK = "2:"
"""Starts the key of a check in the cache. It changes when checks learn to notice more."""
_REMARKS: dict[Remark, str] = {
    "mixed": "Mixing the channels of %s into one, so that every provider hears the same: %s. "
    "To score them apart, use --channels or a `channel` column.",
    "understated": "The header understates the audio of %s, so the whole file is read: %s.",
    "short": "The audio of %s ends before its header or its cut says, so words may be lost: %s.",
    "first track": "Only the default audio track, the first, is heard for %s: %s.",
    "other track": "Only the default audio track, which is not the first, is heard for %s: %s.",
}


async def checked_parts(
    clips: Iterable[Clip], cache: Cache, pool: Pool, problems: list[str]
) -> AsyncIterator[list[Clip]]:
    """Yield the clips a part at a time, each with its `audio`. The bad ones go to `problems`.

    Every file is hashed, but a given content is decoded only once.
    """
    files: Surveys = {}
    remarked = defaultdict[Remark, list[str]](list)
    for part in chunked(clips, _AT_A_TIME):
        # Clips that are cut from one file tend to stand together.
        paths = dict.fromkeys(clip.source.path for clip in part)
        files = {path: files[path] for path in paths if path in files}
        files |= await _map(pool, survey, [path for path in paths if path not in files])
        verdicts = await _verdicts({clip.source for clip in part}, files, cache, pool)
        checked = []
        for clip in part:
            if isinstance(verdict := verdicts[clip.source], AudioInfo):
                checked.append(replace(clip, audio=verdict))
                for remark in verdict.remarks:
                    remarked[remark].append(clip.id)
            else:
                path = clip.source.path
                problems.append(f"{clip.origin}: the audio of {clip.id!r}, {path}: {verdict}")
        yield checked
    for remark, ids in remarked.items():
        level = logging.INFO if remark == "mixed" else logging.WARNING
        log.log(level, _REMARKS[remark], counted(len(ids), "clip"), first_few(ids))


async def checked_clips(
    clips: Iterable[Clip], cache: Cache, pool: Pool, problems: list[str]
) -> list[Clip]:
    """As `checked_parts`, in one list."""
    return [clip async for part in checked_parts(clips, cache, pool, problems) for clip in part]


def unchecked(audio_hash: str, what: str, crash: Crash) -> AudioInfo:
    """Describe audio whose check crashed."""
    return AudioInfo(audio_hash, 0, None, Failure(Cause.INTERNAL, f"{what}: {crash}").problem())


async def _verdicts(
    sources: Iterable[AudioSource], files: Surveys, cache: Cache, pool: Pool
) -> dict[AudioSource, AudioInfo | AudioError | Crash]:
    verdicts: dict[AudioSource, AudioInfo | AudioError | Crash] = {}
    hashes: dict[AudioSource, str] = {}
    for source in sorted(sources, key=lambda source: (source.path, source.start_ms)):
        if not isinstance(found := files[source.path], tuple):
            verdicts[source] = found
        elif source.is_whole and found[1]:
            verdicts[source] = _heard(found[1], source)
        else:
            hashes[source] = _CHECK + source_hash(source, found[0])

    known = cache.audio_infos(set(hashes.values()))
    unknown = {digest: source for source, digest in hashes.items() if digest not in known}
    inspected = await _map(pool, _inspect, list(unknown.items()))
    cache.keep_audio_infos(info for info in inspected.values() if isinstance(info, AudioInfo))
    for source, digest in hashes.items():
        verdict = known.get(digest) or inspected[digest, unknown[digest]]
        digest = digest.removeprefix(_CHECK)
        if isinstance(verdict, Crash):
            verdict = unchecked(digest, "its audio can't be checked", verdict)
        elif isinstance(verdict, AudioInfo):
            verdict = _heard(replace(verdict, hash=digest), source)
        verdicts[source] = verdict
    return verdicts


def _heard(info: AudioInfo, source: AudioSource) -> AudioInfo | AudioError:
    try:
        return as_heard(info, source.channel)
    except AudioError as error:
        return error


async def _map(
    pool: Pool, function: Callable[[Item], Result], items: Sequence[Item]
) -> dict[Item, Result | AudioError | Crash]:
    def attempt(item: Item) -> Result | AudioError:
        try:
            return function(item)
        except AudioError as error:
            return error

    size = min(max(len(items) // (pool.local.size * 8), 1), 256)
    return dict(zip(items, await map_in_pool(pool.local, attempt, items, size), strict=True))


def _inspect(item: tuple[str, AudioSource]) -> AudioInfo:
    return inspect(item[1], item[0])
