"""Long audio, a block at a time. However it is cut up, the samples come out the same."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from csbench.audio.memory import PLENTY_BYTES, require
from csbench.audio.samples import Samples

BLOCK = 1 << 20
"""About a minute of speech."""


def in_blocks(samples: Samples) -> Iterator[Samples]:
    """Views along the last axis, which is time."""
    for start in range(0, samples.shape[-1], BLOCK):
        yield samples[..., start : start + BLOCK]


def resampled(blocks: Iterable[Samples], old_rate: int, new_rate: int) -> Iterator[Samples]:
    if old_rate == new_rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(old_rate, new_rate, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def joined(blocks: Iterable[Samples]) -> Samples:
    """One channel's blocks end to end, with no second copy. Raises AudioError if they won't fit."""
    held, next_check = bytearray(), PLENTY_BYTES
    for block in blocks:
        held += np.ascontiguousarray(block, np.float32).data
        if len(held) > next_check:
            next_check += PLENTY_BYTES
            # Whatever is done with it next needs room too.
            require(PLENTY_BYTES + len(held) / 2, "holding this audio")
    return np.frombuffer(held, np.float32)
