"""Cutting audio into the windows that a model takes, and those into spectra."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csbench.audio.quality import RATE
from csbench.audio.samples import Samples

_WINDOW, _HOP = 10 * RATE, 5 * RATE
_FRAME_HOP = 160


def windows(segment: Samples) -> list[Samples]:
    """Ten seconds every five, and a last one that ends with the segment. A short one is looped."""
    if len(segment) <= _WINDOW:
        return [np.resize(segment, _WINDOW)]
    last = len(segment) - _WINDOW
    return [segment[start : start + _WINDOW] for start in [*range(0, last, _HOP), last]]


def magnitudes(samples: Samples, size: int) -> Samples:
    """Time by frequency, as librosa has it: a periodic Hann window, centred, padded with zeros."""
    frames = sliding_window_view(np.pad(samples, size // 2), size)[::_FRAME_HOP]
    spectra: Samples = abs(np.fft.rfft(frames * np.hanning(size + 1)[:-1])).astype(np.float32)
    return spectra
