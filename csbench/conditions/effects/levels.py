"""Audio on its way into an effect, and out of it."""

import numpy as np
import soxr
from msgspec.structs import replace

from csbench.audio.decode import decode
from csbench.audio.samples import Samples
from csbench.conditions.recipe import Resource
from csbench.conditions.rendering import Rendering
from csbench.errors import AudioError

_FULL_SCALE = 32_768
_HIGHEST = (_FULL_SCALE - 1) / _FULL_SCALE


def read(resource: Resource, *, first_channel: bool = False) -> Rendering:
    """The mean of the channels, or the first: mixing distant microphones would colour a noise."""
    try:
        channels, rate = decode(resource.source, resource.hash)
    except AudioError as error:
        path = resource.source.path
        raise error if path in str(error) else AudioError(f"{path}: {error}") from None
    samples = channels[0] if first_channel or len(channels) == 1 else channels.mean(axis=0)
    if not np.isfinite(samples).all():
        raise AudioError(f"{resource.source.path}: some of its samples are not numbers")
    return Rendering(np.ascontiguousarray(samples), rate)


def at_rate(audio: Rendering, rate: int | None) -> Rendering:
    if rate is None or rate == audio.rate:
        return audio
    return replace(
        audio, samples=_never_empty(soxr.resample(audio.samples, audio.rate, rate)), rate=rate
    )


def clipped(samples: Samples) -> Samples:
    """For the effects that clip in the benchmark. Any other is turned down until it fits."""
    return samples.clip(-1, _HIGHEST)


def in_16_bits(audio: Rendering) -> Rendering:
    samples = _never_empty(audio.samples)
    excess = max(samples.max() / _HIGHEST, -samples.min(), 1)
    levels = samples * np.float32(_FULL_SCALE / excess)
    np.rint(levels, out=levels)
    levels *= 1 / _FULL_SCALE
    return audio.sounding(levels)


def _never_empty(samples: Samples) -> Samples:
    return samples if len(samples) else np.zeros(1, np.float32)
