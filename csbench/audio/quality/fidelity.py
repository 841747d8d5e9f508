"""Measures that compare audio with the clean signal. Each is None with too little speech."""

import warnings

import numpy as np

from csbench.audio.quality import RATE
from csbench.audio.samples import Samples

_MOST_DB = 100
_PESQ_SAMPLES = 5 * RATE


def si_sdr(clean: Samples, heard: Samples) -> float | None:
    """Scale-invariant signal-to-distortion ratio (Le Roux et al. 2019), within 100 dB of zero."""
    signal, estimate = (each - each.mean(dtype=float) for each in (clean, heard))
    if not (energy := signal @ signal):
        return None
    target = signal * (signal @ estimate / energy)
    kept, added = target @ target, np.square(estimate - target).sum()
    if not kept or not added:
        return _MOST_DB if kept else -_MOST_DB
    return float(np.clip(10 * np.log10(kept / added), -_MOST_DB, _MOST_DB))


def stoi(clean: Samples, heard: Samples) -> float | None:
    """Short-time objective intelligibility (Taal et al. 2011)."""
    import pystoi

    if len(clean) < RATE // 2 or not clean.any():
        return None
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            return float(pystoi.stoi(clean, heard, RATE))
    except RuntimeWarning:  # which comes with a made-up score
        return None


def pesq(clean: Samples, heard: Samples) -> float | None:
    """Wide-band, on the first five seconds, as in Speech Robust Bench."""
    import pesq

    length = min(len(clean), len(heard), _PESQ_SAMPLES)
    if not clean[:length].any() or not heard[:length].any():
        return None
    try:
        return float(pesq.pesq(RATE, clean[:length], heard[:length], "wb"))
    except (pesq.PesqError, ValueError):
        return None
