"""The robustness benchmark's accent and social scenarios: a data set, through its filter."""

import logging
import math
from collections.abc import Sequence

from csbench.audio.quality import RATE
from csbench.audio.quality.model import choose_model
from csbench.conditions.scenarios import DATA_SETS, has_accent, social_clips, well_recorded
from csbench.errors import InputError, counted
from csbench.executors import Crash, Pool, each_in_pool
from csbench.records import AudioInfo, AudioSource, Clip, Quality
from csbench.runner.check import Unchecked
from csbench.storage.cache import Cache

log = logging.getLogger("csbench")


async def scenario_clips(
    name: str, clips: Sequence[Clip], audio: dict[str, AudioInfo], cache: Cache, pool: Pool
) -> list[Clip]:
    """A clip that crashes the filter is kept, and marked as unchecked in `audio`."""
    if name not in DATA_SETS:
        raise InputError(f"there is no scenario {name!r}: choose from {', '.join(DATA_SETS)}")
    if name == "accent":
        accented = list(filter(has_accent, clips))
        kept = well_recorded(accented, await _opinion_scores(accented, audio, cache, pool))
    else:
        kept = social_clips(clips)
    if not kept:
        raise InputError(f"no clip passes the filter of {name}: see docs/robustness.md")
    log.info(
        "The filter of %s keeps %s of %s.", name, f"{len(kept):,}", counted(len(clips), "clip")
    )
    return kept


async def _opinion_scores(
    clips: Sequence[Clip], audio: dict[str, AudioInfo], cache: Cache, pool: Pool
) -> dict[str, float]:
    choose_model(None)  # names the extra, if that is missing
    keys = {clip.id: f"p808:{audio[clip.id].hash}" for clip in clips}
    found = cache.qualities(keys.values())

    def keep(item: tuple[str, AudioSource, str], score: float | Crash) -> None:
        clip_id, _, audio_hash = item
        if isinstance(score, Crash):
            audio[clip_id] = Unchecked.after(score, "the filter can't judge it", audio_hash)
            found[keys[clip_id]] = Quality(p808=math.inf)
        else:
            found[keys[clip_id]] = Quality(p808=score)
            cache.keep_quality(keys[clip_id], found[keys[clip_id]])

    unknown = [(c.id, c.source, audio[c.id].hash) for c in clips if keys[c.id] not in found]
    await each_in_pool(pool, _p808, unknown, keep, 8)
    return {clip_id: found[key].p808 or 0 for clip_id, key in keys.items()}


def _p808(item: tuple[str, AudioSource, str]) -> float:
    from csbench.audio.decode import decode_mono
    from csbench.audio.quality.dnsmos import p808

    return p808(decode_mono(*item[1:], RATE))
