"""Checking all of a dataset's audio before anything is spent."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from csbench.audio.identity import file_hash, source_hash
from csbench.audio.inspect import inspect
from csbench.errors import AudioError
from csbench.providers.failure import Cause, Failure
from csbench.records import AudioInfo, AudioSource, Clip, Problem
from csbench.storage.cache import Cache
from csbench.storage.packed import in_parts
from csbench.workers import Crash, Pool, map_in_pool

Item = TypeVar("Item")
Result = TypeVar("Result")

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
    file_hashes: dict[str, str | AudioError | Crash] = {}
    for part in in_parts(clips, _AT_A_TIME):
        # Clips that are cut from one file tend to stand together.
        paths = dict.fromkeys(clip.source.path for clip in part)
        file_hashes = {path: file_hashes[path] for path in paths if path in file_hashes}
        file_hashes |= await _map(pool, file_hash, [p for p in paths if p not in file_hashes])
        infos |= await _check(part, file_hashes, cache, pool, problems)
    return infos


async def _check(
    clips: Sequence[Clip],
    file_hashes: Mapping[str, str | AudioError | Crash],
    cache: Cache,
    pool: Pool,
    problems: list[str],
) -> dict[str, AudioInfo]:
    hashes: dict[AudioSource, str] = {}
    for source in (clip.source for clip in clips):
        if isinstance(found := file_hashes[source.path], str):
            hashes[source] = source_hash(source, found)

    known = cache.audio_infos(set(hashes.values()))
    unknown = {digest: source for source, digest in hashes.items() if digest not in known}
    inspected = await _map(pool, _inspect, list(unknown.items()))
    cache.keep_audio_infos(info for info in inspected.values() if isinstance(info, AudioInfo))
    verdicts = known | {digest: verdict for (digest, _), verdict in inspected.items()}

    infos = {}
    for clip in clips:
        source = clip.source
        verdict = verdicts[hashes[source]] if source in hashes else file_hashes[source.path]
        if isinstance(verdict, AudioInfo):
            infos[clip.id] = verdict
        elif isinstance(verdict, Crash) and source in hashes:
            infos[clip.id] = Unchecked.after(verdict, "its audio can't be checked", hashes[source])
        else:
            problems.append(f"{clip.origin}: the audio of {clip.id!r}, {source.path}: {verdict}")
    return infos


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
