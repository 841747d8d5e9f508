"""The robustness benchmark's accent and social scenarios: a data set, through its filter."""

import logging
import math
from collections.abc import Sequence

from msgspec.structs import replace

from csbench.audio.quality import RATE
from csbench.audio.quality.model import choose_model
from csbench.conditions.scenarios import DATA_SETS, has_accent, social_clips, well_recorded
from csbench.errors import InputError, counted
from csbench.executors import Crash, Pool, each_in_pool
from csbench.records import Clip, Quality
from csbench.runner.check import unchecked
from csbench.storage.cache import Cache

log = logging.getLogger("csbench")


async def scenario_clips(name: str, clips: Sequence[Clip], cache: Cache, pool: Pool) -> list[Clip]:
    """Return the clips that pass a scenario's filter. One that crashes it is kept, as pending."""
    if name not in DATA_SETS:
        raise InputError(f"there is no scenario {name!r}: choose from {', '.join(DATA_SETS)}")
    if name == "accent":
        accented = {clip.id: clip for clip in clips if has_accent(clip)}
        scores = await _opinion_scores(accented, cache, pool)
        kept = well_recorded(list(accented.values()), scores)
    else:
        kept = social_clips(clips)
    if not kept:
        raise InputError(f"no clip passes the filter of {name}: see docs/robustness.md")
    log.info(
        "The filter of %s keeps %s of %s.", name, f"{len(kept):,}", counted(len(clips), "clip")
    )
    return kept


async def _opinion_scores(clips: dict[str, Clip], cache: Cache, pool: Pool) -> dict[str, float]:
    """Return each clip's score by id. A clip that crashes is marked so in `clips`."""
    choose_model(None)  # names the extra, if that is missing
    keys = {clip.id: f"p808:{clip.audio.hash}" for clip in clips.values()}
    found = cache.qualities(keys.values())

    def keep(clip: Clip, score: float | Crash) -> None:
        if isinstance(score, Crash):
            audio = unchecked(clip.audio.hash, "the filter can't judge it", score)
            clips[clip.id] = replace(clip, audio=audio)
            found[keys[clip.id]] = Quality(p808=math.inf)
        else:
            found[keys[clip.id]] = Quality(p808=score)
            cache.keep_quality(keys[clip.id], found[keys[clip.id]])

    await each_in_pool(pool, _p808, [c for c in clips.values() if keys[c.id] not in found], keep, 8)
    return {clip_id: found[key].p808 or 0 for clip_id, key in keys.items()}


def _p808(clip: Clip) -> float:
    from csbench.audio.decode import decode_mono
    from csbench.audio.quality.dnsmos import p808

    return p808(decode_mono(clip.source, clip.audio.hash, RATE))
