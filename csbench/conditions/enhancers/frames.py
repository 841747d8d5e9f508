"""Feeding a streaming enhancer."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from csbench.audio.samples import Samples, padded


def in_frames(
    step: Callable[[Samples], Samples], samples: Samples, size: int, tail: int
) -> Samples:
    """Its output for the samples and at least `tail` more of silence, one whole frame at a time."""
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
