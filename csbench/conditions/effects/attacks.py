"""Playing what `csbench attack` stored."""

import numpy as np

from csbench.audio.samples import FULL_SCALE, Samples
from csbench.conditions.effects.levels import read
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering


def pgd(audio: Rendering, action: Action) -> Rendering:
    """Replace the clip with its attacked audio."""
    return audio.sounding(read(action.resources[0]).samples)


def universal_adv(audio: Rendering, action: Action) -> Rendering:
    """Add the stored universal perturbation."""
    shared = read(action.resources[0]).samples
    return audio.sounding(with_universal(audio.samples, shared, action.value))


def with_universal(clean: Samples, shared: Samples, snr: float) -> Samples:
    """Add a universal perturbation, cut or repeated to the clip's length and scaled to the SNR."""
    noise = np.resize(shared, len(clean))
    scale = np.sqrt(_energy(clean) * 10 ** (-snr / 10) / (_energy(noise) or 1))
    return added_within(clean, noise * np.float32(scale), snr)


def added_within(clean: Samples, noise: Samples, snr: float) -> Samples:
    """Add as much of the noise to 16-bit audio as keeps the SNR, after rounding and clipping.

    Rounding adds energy of its own, which on a quiet clip is enough to break the bound.
    """

    def added(share: float) -> Samples:
        levels = np.rint((clean + noise * np.float32(share)) * FULL_SCALE)
        return np.asarray(levels.clip(-FULL_SCALE, FULL_SCALE - 1) / FULL_SCALE, np.float32)

    budget, fits, too_much = _energy(clean) * 10 ** (-snr / 10), 0.0, 1.0
    for _ in range(12):
        share = (fits + too_much) / 2
        is_within = _energy(added(share) - clean) <= budget
        fits, too_much = (share, too_much) if is_within else (fits, share)
    return added(fits)


def _energy(samples: Samples) -> float:
    return float(np.square(samples, dtype=np.float64).sum())
