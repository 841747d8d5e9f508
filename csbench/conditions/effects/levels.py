"""Audio on its way into an effect, and out of it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from msgspec.structs import replace

from csbench.audio.blocks import in_blocks, joined, resampled
from csbench.audio.decode import decoding_mono
from csbench.audio.samples import FULL_SCALE, Samples
from csbench.conditions.recipe import Resource
from csbench.conditions.rendering import Rendering
from csbench.errors import AudioError

_HIGHEST = (FULL_SCALE - 1) / FULL_SCALE


def read(resource: Resource, rate: int | None = None, *, first_channel: bool = False) -> Rendering:
    """The mean of the channels, or the first: mixing distant microphones would colour a noise."""
    with (
        naming(resource),
        decoding_mono(resource.source, resource.hash, rate, first_channel=first_channel) as decoded,
    ):
        samples = _never_empty(joined(decoded[0]))
        if not np.isfinite([samples.min(), samples.max()]).all():
            raise AudioError("some of its samples are not numbers")
    return Rendering(samples, decoded[1])


@contextmanager
def naming(resource: Resource) -> Iterator[None]:
    """An AudioError says which file it is about."""
    try:
        yield
    except AudioError as error:
        path = resource.source.path
        raise error if path in str(error) else AudioError(f"{path}: {error}") from None


def at_rate(audio: Rendering, rate: int | None) -> Rendering:
    if rate is None or rate == audio.rate:
        return audio
    samples = joined(resampled(in_blocks(audio.samples), audio.rate, rate))
    return replace(audio, samples=_never_empty(samples), rate=rate)


def clipped(samples: Samples) -> Samples:
    """In place, for effects that clip in the benchmark. Any other is turned down until it fits."""
    return samples.clip(-1, _HIGHEST, out=samples)


def in_16_bits(audio: Rendering) -> Rendering:
    samples = _never_empty(audio.samples)
    excess = max(samples.max() / _HIGHEST, -samples.min(), 1)
    levels = samples * np.float32(FULL_SCALE / excess)
    np.rint(levels, out=levels)
    levels *= 1 / FULL_SCALE
    return audio.sounding(levels)


def _never_empty(samples: Samples) -> Samples:
    return samples if len(samples) else np.zeros(1, np.float32)
