"""What every effect needs: reading a file, resampling, clipping and rounding to 16 bits."""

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
    """Decode a file to mono: the source's channel, or else the mix of all, or the first.

    Noise takes the first, since mixing distant microphones would colour it.
    """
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
    """Add the file's path to any AudioError that lacks it."""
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
    """Clip to full scale, in place, for the effects that clip in the benchmark."""
    return samples.clip(-1, _HIGHEST, out=samples)


def in_16_bits(audio: Rendering) -> Rendering:
    """Round to 16-bit levels. Audio that is over full scale is first turned down until it fits."""
    samples = _never_empty(audio.samples)
    excess = max(samples.max() / _HIGHEST, -samples.min(), 1)
    levels = samples * np.float32(FULL_SCALE / excess)
    np.rint(levels, out=levels)
    levels *= 1 / FULL_SCALE
    return audio.sounding(levels)


def _never_empty(samples: Samples) -> Samples:
    return samples if len(samples) else np.zeros(1, np.float32)
