"""Every measure of quality, for one piece of audio.

SI-SDR, STOI and PESQ compare it with the clean signal, and are None with too little speech.
"""

import warnings
from functools import partial
from statistics import fmean

import numpy as np

from csbench.audio.delay import delay
from csbench.audio.memory import require
from csbench.audio.quality import RATE, Wanted, dnsmos
from csbench.audio.quality.model import Model
from csbench.audio.samples import Samples, padded
from csbench.records import Quality

_FIDELITY_COPIES = 40
_MOST_DB = 100
_PESQ_SAMPLES = 5 * RATE


def measure(heard: Samples, clean: Samples | None, wanted: Wanted, model: Model) -> Quality:
    """Return the wanted measures of `heard`. Those that need `clean` are None without it."""
    score = partial(dnsmos.c_mos, model) if model.is_checkpoint else dnsmos.p835
    segments = (heard[start * RATE // 1000 : end * RATE // 1000] for start, end in wanted.spans)
    mos = tuple(fmean(map(score, dnsmos.windows(segment))) for segment in segments)
    intelligibility = distortion = perceived = None
    if clean is not None and wanted.fidelity:
        require(_FIDELITY_COPIES * clean.nbytes, "measuring STOI")
        aligned = padded(heard, -delay(clean, heard, RATE), len(clean))
        intelligibility, distortion = stoi(clean, aligned), si_sdr(clean, aligned)
    if clean is not None and wanted.pesq:
        perceived = pesq(clean, heard)
    p808 = dnsmos.p808(heard) if wanted.p808 else None
    return Quality(mos, intelligibility, distortion, p808, perceived)


def si_sdr(clean: Samples, heard: Samples) -> float | None:
    """Return the scale-invariant signal-to-distortion ratio (Le Roux et al. 2019), to ±100 dB."""
    signal, estimate = (each - each.mean(dtype=float) for each in (clean, heard))
    if not (energy := signal @ signal):
        return None
    target = signal * (signal @ estimate / energy)
    kept, added = target @ target, np.square(estimate - target).sum()
    if not kept or not added:
        return _MOST_DB if kept else -_MOST_DB
    return float(np.clip(10 * np.log10(kept / added), -_MOST_DB, _MOST_DB))


def stoi(clean: Samples, heard: Samples) -> float | None:
    """Return the short-time objective intelligibility (Taal et al. 2011)."""
    import pystoi

    if len(clean) < RATE // 2 or not clean.any():
        return None
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            return float(pystoi.stoi(clean, heard, RATE))
    except RuntimeWarning:  # which comes with a made-up score
        return None


def pesq(clean: Samples, heard: Samples) -> float | None:
    """Return wide-band PESQ on the first five seconds, as Speech Robust Bench does."""
    import pesq

    length = min(len(clean), len(heard), _PESQ_SAMPLES)
    if not clean[:length].any() or not heard[:length].any():
        return None
    try:
        return float(pesq.pesq(RATE, clean[:length], heard[:length], "wb"))
    except (pesq.PesqError, ValueError):
        return None
