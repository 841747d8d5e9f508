"""Any container, rate or channel count in; samples out."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any

import av

from csbench.audio.container import Container, opened
from csbench.errors import AudioError
from csbench.records import AudioSource

if TYPE_CHECKING:
    from csbench.audio.samples import Samples


def decode_through(source: AudioSource) -> tuple[int, str | None]:
    """Decode a source to prove that it can be, keeping no samples.

    Returns its milliseconds, and its extension if the file can be uploaded as it is.
    """
    with opened(source, None) as container:
        seconds = sum(
            (keep.stop - keep.start) / frame.sample_rate for frame, keep in container.frames(source)
        )
        if not seconds:
            raise _no_sound(source)
        return round(seconds * 1000), container.extension if source.is_whole else None


def rough_length(source: AudioSource) -> tuple[float, int]:
    """Return a source's seconds and rate, from the header if that states them."""
    with opened(source, None) as container:
        ends, rate = list(filter(None, (source.end_ms, container.stated_ms))), container.rate
    return (min(ends) - source.start_ms if ends else decode_through(source)[0]) / 1000, rate


@contextmanager
def decoding(source: AudioSource, audio_hash: str) -> Iterator[tuple[Iterator["Samples"], int]]:
    """Open a source, and give its blocks of samples, as channels by time, and their rate."""
    with opened(source, audio_hash) as container:
        blocks = _blocks(container, source)
        first, rate = next(blocks, (None, 0))
        if first is None:
            raise _no_sound(source)
        yield chain([first], (block for block, _ in blocks)), rate


@contextmanager
def decoding_mono(
    source: AudioSource, audio_hash: str, rate: int | None, *, first_channel: bool = False
) -> Iterator[tuple[Iterator["Samples"], int]]:
    """As `decoding`, for the channels' mean or the first channel, at `rate` or the file's own."""
    from csbench.audio.blocks import resampled

    with decoding(source, audio_hash) as (blocks, own_rate):
        mono = (each[0] if first_channel or len(each) == 1 else each.mean(0) for each in blocks)
        yield resampled(mono, own_rate, rate or own_rate), rate or own_rate


def decode_mono(source: AudioSource, audio_hash: str, rate: int) -> "Samples":
    """Return the mean of a source's channels, at the given rate."""
    from csbench.audio.blocks import joined

    with decoding_mono(source, audio_hash, rate) as (blocks, _):
        return joined(blocks)


def _blocks(container: Container, source: AudioSource) -> Iterator[tuple["Samples", int]]:
    import numpy as np

    from csbench.audio.blocks import BLOCK
    from csbench.audio.samples import FULL_SCALE

    parts: list[Any] = []
    to_float, held = av.AudioResampler(format="flt"), 0
    for frame, keep in container.frames(source):
        if held >= BLOCK:
            yield np.concatenate(parts, axis=1, dtype=np.float32), frame.sample_rate
            parts, held = [], 0
        # Setting up FFmpeg's converter takes longer than decoding a short clip.
        is_plain = frame.format.name == "s16"
        for each in [frame] if is_plain else to_float.resample(frame):
            samples = each.to_ndarray().reshape(frame.samples, -1)[keep].T
            parts.append(samples / np.float32(FULL_SCALE) if is_plain else samples)
            held += samples.size
        rate = frame.sample_rate
    if held:
        yield np.concatenate(parts, axis=1, dtype=np.float32), rate


def _no_sound(source: AudioSource) -> AudioError:
    where = "" if source.is_whole else f" from {source.start_ms / 1000:g} s on"
    return AudioError(f"it holds no sound{where}")
