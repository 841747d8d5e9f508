"""Any container, rate or channel count in; samples out."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, starmap
from typing import TYPE_CHECKING, Any

import av

from csbench.audio.container import LEEWAY_MS, Container, opened
from csbench.audio.flac import is_joined
from csbench.audio.identity import no_channel, stamp
from csbench.errors import AudioError
from csbench.records import AudioInfo, AudioSource

if TYPE_CHECKING:
    from csbench.audio.samples import Samples


def decode_through(source: AudioSource, audio_hash: str = "") -> AudioInfo:
    """Decode a source to prove that it can be, keeping no samples, and describe it."""
    with opened(source, None) as container:
        if container.extension == "flac" and not source.is_whole and is_joined(stamp(source.path)):
            raise AudioError("it is FLAC files joined end to end, which can't be cut: convert it")
        shapes = set[tuple[int, int]]()

        def seconds(frame: av.AudioFrame, keep: slice) -> float:
            shapes.add((frame.sample_rate, frame.layout.nb_channels))
            return float((keep.stop - keep.start) / frame.sample_rate)

        if not (total := sum(starmap(seconds, container.frames(source)))):
            raise _no_sound(source)
        if len(shapes) > 1:
            raise AudioError("its rate or its channels change part of the way in: export it again")
        heard_ms = round(total * 1000)
        remarks = list(container.remarks(heard_ms if source.is_whole else None))
        if source.end_ms and source.end_ms - source.start_ms - heard_ms > LEEWAY_MS:
            remarks.append("short")
        extension = container.extension if source.is_whole else None
        return AudioInfo(audio_hash, heard_ms, extension, None, shapes.pop()[1], tuple(remarks))


def rough_length(source: AudioSource) -> tuple[float, int]:
    """Return a source's seconds and rate, from the header if that states them."""
    with opened(source, None) as container:
        ends, rate = list(filter(None, (source.end_ms, container.stated_ms))), container.rate
    return (
        min(ends) - source.start_ms if ends else decode_through(source).duration_ms
    ) / 1000, rate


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
    """As `decoding`, for the source's channel or the mix of all, at `rate` or the file's own."""
    from csbench.audio.blocks import resampled

    with decoding(source, audio_hash) as (blocks, own_rate):
        channel = 0 if first_channel and source.channel is None else source.channel
        mono, _ = one_channel(blocks, own_rate, channel)
        yield resampled(mono, own_rate, rate or own_rate), rate or own_rate


def one_channel(
    blocks: Iterator["Samples"], rate: int, channel: int | None
) -> tuple[Iterator["Samples"], int]:
    """Return the blocks of one channel, or with None of the mix, and the count of channels."""
    from csbench.audio.mix import mixed

    count = len(first := next(blocks))
    blocks = chain([first], blocks)
    if channel is None and count > 1:
        return mixed(blocks, rate), count
    if channel and channel >= count:
        raise no_channel(channel, count)
    return (block[channel or 0].copy() if count > 1 else block[0] for block in blocks), count


def decode_mono(source: AudioSource, audio_hash: str, rate: int) -> "Samples":
    """Return a source's channel, or the mix of them all, at the given rate."""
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
