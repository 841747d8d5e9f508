"""Decoded audio: floats from -1 to 1, as channels by time, or as one channel."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
FULL_SCALE = 32_768
"""What 1 is in 16 bits."""


def padded(samples: Samples, before: int, length: int) -> Samples:
    """Silence, then the samples, then silence or a cut to make up the length.

    If `before` is negative, that many samples are cut from the start.
    """
    out = np.zeros(length, np.float32)
    kept = samples[max(-before, 0) : max(length - before, 0)]
    out[max(before, 0) :][: len(kept)] = kept
    return out
