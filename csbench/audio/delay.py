"""Measuring how late a processed signal is."""

import numpy as np

from csbench.audio.samples import Samples, padded

_LONGEST_SECONDS = 0.3
_LEAST_CORRELATION = 0.2  # unrelated speech stays well below this


def delay(original: Samples, processed: Samples, rate: int) -> int:
    """Return how many samples `processed` lags behind `original`, by cross-correlation.

    It is 0 where the waveforms are too unlike to tell.
    """
    reach = round(_LONGEST_SECONDS * rate)
    size = 1 << (8 * reach).bit_length()
    block = size - 2 * reach
    # Differences take out the low hum of a voice, whose peaks repeat with its pitch.
    first, second = np.diff(original), np.diff(processed)
    spectrum = np.zeros(size // 2 + 1, complex)
    for start in range(0, len(first), block):
        around = np.fft.rfft(padded(second, reach - start, size))
        spectrum += around * np.fft.rfft(first[start : start + block], size).conj()
    correlation = abs(np.fft.irfft(spectrum)[: 2 * reach + 1])
    scale = float(np.linalg.norm(first)) * float(np.linalg.norm(second))
    best = int(correlation.argmax())
    # A steady tone is as like itself a period later, which is no reason to move it.
    is_clear = correlation[best] > max(_LEAST_CORRELATION * scale, 1.01 * correlation[reach])
    return best - reach if is_clear else 0
