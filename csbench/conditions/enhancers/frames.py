"""Feeding a streaming enhancer."""

from collections.abc import Callable

from csbench.audio.delay import shifted
from csbench.audio.samples import Samples


def in_frames(
    step: Callable[[Samples], Samples], samples: Samples, size: int, tail: int
) -> Samples:
    """Its output for the samples and at least `tail` more of silence, one whole frame at a time."""
    count = -(-(len(samples) + tail) // size)
    frames = shifted(samples, 0, count * size).reshape(count, size)
    for frame in frames:
        frame[:] = step(frame)
    return frames.ravel()
