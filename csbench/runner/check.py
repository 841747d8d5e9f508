"""Checking all of a dataset's audio before anything is spent."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from csbench.audio.identity import source_hash
from csbench.audio.inspect import inspect, survey
from csbench.errors import AudioError
from csbench.executors import Crash, Pool, map_in_pool
from csbench.providers.failure import Cause, Failure
from csbench.records import AudioInfo, AudioSource, Clip, Problem
from csbench.storage.cache import Cache
from csbench.storage.packed import in_parts

Item = TypeVar("Item")
Result = TypeVar("Result")
Surveys = dict[str, tuple[str, AudioInfo | None] | AudioError | Crash]
"""By path."""

_AT_A_TIME = 20_000


class Unchecked(AudioInfo, frozen=True):
    """Audio that crashed its check. The fault may be ours, so its trials are pending."""

    problem: Problem

    @classmethod
    def after(cls, crash: Crash, what: str, audio_hash: str) -> "Unchecked":
        return cls(audio_hash, 0, None, Failure(Cause.INTERNAL, f"{what}: {crash}").problem())


async def check_audio(
    clips: Sequence[Clip], cache: Cache, pool: Pool, problems: list[str]
) -> dict[str, AudioInfo]:
    """Each clip's audio, by id. Every file is hashed, but a given content is decoded only once."""
    infos: dict[str, AudioInfo] = {}
    files: Surveys = {}
    for part in in_parts(clips, _AT_A_TIME):
        # Clips that are cut from one file tend to stand together.
        paths = dict.fromkeys(clip.source.path for clip in part)
        files = {path: files[path] for path in paths if path in files}
        files |= await _map(pool, survey, [path for path in paths if path not in files])
        verdicts = await _verdicts({clip.source for clip in part}, files, cache, pool)
        for clip in part:
            if isinstance(verdict := verdicts[clip.source], AudioInfo):
                infos[clip.id] = verdict
            else:
                path = clip.source.path
                problems.append(f"{clip.origin}: the audio of {clip.id!r}, {path}: {verdict}")
    return infos


async def _verdicts(
    sources: Iterable[AudioSource], files: Surveys, cache: Cache, pool: Pool
) -> dict[AudioSource, AudioInfo | AudioError | Crash]:
    verdicts: dict[AudioSource, AudioInfo | AudioError | Crash] = {}
    hashes: dict[AudioSource, str] = {}
    for source in sorted(sources, key=lambda source: (source.path, source.start_ms)):
        if not isinstance(found := files[source.path], tuple):
            verdicts[source] = found
        elif source.is_whole and found[1]:
            verdicts[source] = found[1]
        else:
            hashes[source] = source_hash(source, found[0])

    known = cache.audio_infos(set(hashes.values()))
    unknown = {digest: source for source, digest in hashes.items() if digest not in known}
    inspected = await _map(pool, _inspect, list(unknown.items()))
    cache.keep_audio_infos(info for info in inspected.values() if isinstance(info, AudioInfo))
    for source, digest in hashes.items():
        verdict = known.get(digest) or inspected[digest, unknown[digest]]
        if isinstance(verdict, Crash):
            verdict = Unchecked.after(verdict, "its audio can't be checked", digest)
        verdicts[source] = verdict
    return verdicts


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
