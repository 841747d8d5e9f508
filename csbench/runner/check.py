"""Checking all of a dataset's audio before anything is spent."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import TypeVar

from csbench.audio.identity import file_hash, source_hash
from csbench.audio.inspect import inspect
from csbench.errors import AudioError
from csbench.records import AudioInfo, AudioSource, Clip
from csbench.storage.cache import Cache
from csbench.workers import cores, map_in_pool

Item = TypeVar("Item")
Result = TypeVar("Result")


async def check_audio(
    clips: Sequence[Clip], cache: Cache, pool: Executor, problems: list[str]
) -> dict[str, AudioInfo]:
    """Each clip's audio, by id. Every file is hashed, but a given content is decoded only once."""
    paths = list({clip.source.path: None for clip in clips})
    file_hashes = await _map(pool, file_hash, paths)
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
        else:
            problems.append(f"{clip.origin}: the audio of {clip.id!r}, {source.path}: {verdict}")
    return infos


async def _map(
    pool: Executor, function: Callable[[Item], Result], items: Sequence[Item]
) -> dict[Item, Result | AudioError]:
    def attempt(item: Item) -> Result | AudioError:
        try:
            return function(item)
        except AudioError as error:
            return error

    size = min(max(len(items) // (cores() * 8), 1), 256)
    return dict(zip(items, await map_in_pool(pool, attempt, items, size), strict=True))


def _inspect(item: tuple[str, AudioSource]) -> AudioInfo:
    return inspect(item[1], item[0])
