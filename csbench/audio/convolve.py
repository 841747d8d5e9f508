"""Finite filters, and changes of rate by one."""

from functools import cache
from math import ceil, gcd

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csbench.audio.samples import Samples

_BATCH = 1 << 16  # samples transformed at once: they stay in the cache, however long the audio
_ZERO_CROSSINGS, _ROLLOFF = 6, 0.99


def convolve(samples: Samples, taps: Samples) -> Samples:
    """The full convolution, by overlap-save."""
    tail, length = len(taps) - 1, len(samples) + len(taps) - 1
    size = 1 << max(min(3 * tail, length + tail).bit_length(), 11)
    step = size - tail
    count, batch = ceil(length / step), ceil(_BATCH / size)
    blocks = sliding_window_view(padded(samples, tail, tail + count * step), size)[::step]
    response = np.fft.rfft(taps, size)
    out = np.empty((count, step), np.float32)
    for first in range(0, count, batch):
        # With the default norm, NumPy's forward transform takes a path seven times as slow.
        spectra = np.fft.rfft(blocks[first : first + batch], norm="ortho")
        spectra *= response
        out[first : first + batch] = np.fft.irfft(spectra, size, norm="ortho")[:, tail:]
    return out.ravel()[:length]


def resample_softly(samples: Samples, old_rate: int, new_rate: int) -> Samples:
    """Change the rate by a simple ratio, through the short Hann-windowed sinc of torchaudio.

    Its gentle slope and its aliasing are part of the benchmark's conditions. Elsewhere, use soxr.
    """
    common = gcd(old_rate, new_rate)
    old, new = old_rate // common, new_rate // common
    weights, reach = _sinc_weights(old, new)
    width, step = len(weights), len(weights) - 2 * reach
    count = len(samples) // step + 1
    blocks = sliding_window_view(padded(samples, reach, 2 * reach + count * step), width)[::step]
    return (np.ascontiguousarray(blocks) @ weights).ravel()[: ceil(len(samples) * new / old)]


@cache
def _sinc_weights(old: int, new: int) -> tuple[Samples, int]:
    """The matrix that turns a block of input into a block of output, and its reach either side."""
    cutoff = _ROLLOFF * min(new / old, 1)
    reach, periods = ceil(_ZERO_CROSSINGS / cutoff), ceil(32 / min(old, new))
    inputs = np.arange(-reach, periods * old + reach)[:, None]
    crossings = (inputs - np.arange(periods * new) * old / new) * cutoff
    window = np.cos(np.pi / 2 * crossings / _ZERO_CROSSINGS) ** 2
    weights = cutoff * np.sinc(crossings) * window * (abs(crossings) < _ZERO_CROSSINGS)
    return weights.astype(np.float32), reach


def padded(samples: Samples, before: int, length: int) -> Samples:
    """Silence, then the samples, then silence or a cut to make up the length."""
    out = np.zeros(length, np.float32)
    kept = samples[: max(length - before, 0)]
    out[before : before + len(kept)] = kept
    return out
