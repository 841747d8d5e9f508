"""Long audio, a block at a time. However it is cut up, the samples come out the same."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import soxr

from csbench.audio.memory import PLENTY_BYTES, require
from csbench.audio.samples import Samples, padded

BLOCK = 1 << 20
"""About a minute of speech."""


def in_blocks(samples: Samples) -> Iterator[Samples]:
    """Yield views of the samples, cut along the last axis, which is time."""
    for start in range(0, samples.shape[-1], BLOCK):
        yield samples[..., start : start + BLOCK]


def resampled(blocks: Iterable[Samples], old_rate: int, new_rate: int) -> Iterator[Samples]:
    """Yield one channel's blocks at another rate."""
    if old_rate == new_rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(old_rate, new_rate, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def joined(blocks: Iterable[Samples]) -> Samples:
    """Join one channel's blocks, with no second copy. Raises AudioError if they won't fit."""
    held, next_check = bytearray(), PLENTY_BYTES
    for block in blocks:
        held += np.ascontiguousarray(block, np.float32).data
        if len(held) > next_check:
            next_check += PLENTY_BYTES
            # Whatever is done with it next needs room too.
            require(PLENTY_BYTES + len(held) / 2, "holding this audio")
    return np.frombuffer(held, np.float32)


def in_frames(
    step: Callable[[Samples], Samples], samples: Samples, size: int, tail: int
) -> Samples:
    """Pass the samples through a streaming processor, `step`, in frames of exactly `size`.

    At least `tail` samples of silence follow them, to push out what it still holds.
    """
    count = -(-(len(samples) + tail) // size)
    frames = padded(samples, 0, count * size).reshape(count, size)
    for frame in frames:
        frame[:] = step(frame)
    return frames.ravel()


def blocks_in_frames(
    step: Callable[[Samples], Samples], blocks: Iterable[Samples], size: int, late: int
) -> Iterator[Samples]:
    """As `in_frames`, a block at a time, and without the `late` samples that it lags by."""
    left, skipping = np.zeros(0, np.float32), late
    for block in blocks:
        held = np.concatenate([left, block])
        whole, left = np.split(held, [len(held) // size * size])
        yield in_frames(step, whole, size, 0)[skipping:]
        skipping = max(skipping - len(whole), 0)
    yield in_frames(step, left, size, late)[skipping:]
