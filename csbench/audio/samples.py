"""Decoded audio: floats from -1 to 1, as channels by time, or as one channel."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
FULL_SCALE = 32_768
"""What 1 is in 16 bits."""


def padded(samples: Samples, before: int, length: int) -> Samples:
    """Return `length` samples: `before` of silence, then these, cut or padded with silence.

    If `before` is negative, that many samples are cut from the start.

    >>> padded(np.array([1, 2, 3], np.float32), 1, 5).tolist()
    [0.0, 1.0, 2.0, 3.0, 0.0]
    >>> padded(np.array([1, 2, 3], np.float32), -1, 1).tolist()
    [2.0]
    """
    out = np.zeros(length, np.float32)
    kept = samples[max(-before, 0) : max(length - before, 0)]
    out[max(before, 0) :][: len(kept)] = kept
    return out
