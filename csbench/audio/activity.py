"""Voice activity in a clean recording, judged by its loudness."""

import numpy as np
from numpy.typing import NDArray

from csbench.audio.samples import Samples, padded

FRAME_MS = 20
_BELOW_SPEECH_DB = 25
_LONGEST_PAUSE_MS = 300


def speaking(samples: Samples, rate: int) -> NDArray[np.bool_]:
    """Return whether each frame is speech: near the speech level, or in a short pause."""
    size = rate * FRAME_MS // 1000
    count = -(-len(samples) // size)
    frames = padded(samples, 0, count * size).reshape(count, size)
    power = np.square(frames, out=frames).mean(axis=1)
    # Leaving out the quiet frames makes the level the same however much of the clip is silence.
    level = power[power >= min(power.mean(), power.max())].mean()
    active: NDArray[np.bool_] = power > level * 10 ** (-_BELOW_SPEECH_DB / 10)
    loud = np.flatnonzero(active)
    gaps = np.diff(loud) - 1
    for at in np.flatnonzero((gaps > 0) & (gaps * FRAME_MS <= _LONGEST_PAUSE_MS)):
        active[loud[at] : loud[at + 1]] = True
    return active
