"""DNSMOS-C, from a TorchScript checkpoint."""

import io
import math
import warnings
from functools import cache
from typing import Any

import numpy as np

from csbench.audio.identity import read_unchanged
from csbench.audio.quality.model import Model
from csbench.audio.quality.windows import magnitudes
from csbench.audio.samples import Samples
from csbench.errors import InputError
from csbench.records import AudioSource


def features(window: Samples) -> Samples:
    """1,001 frames by 161 frequencies, for ten seconds."""
    logarithms: Samples = np.log10(magnitudes(window, 320).clip(1e-7, 1e7))
    return logarithms


def mos(model: Model, window: Samples) -> float:
    """The mean of the distribution that it predicts."""
    import torch

    try:
        with torch.inference_mode():
            [[mean, _variance]] = _load(model)(torch.from_numpy(features(window))[None, None])
        if not math.isfinite(mean := float(mean)):
            raise ValueError(f"it gave {mean}")
    except (RuntimeError, ValueError, TypeError, torch.jit.Error) as error:
        reason = str(error).strip().split("\n")[-1]
        raise InputError(
            f"{model.path} is no DNSMOS-C checkpoint: that is a TorchScript file which gives a "
            f"mean and a variance for a spectrogram ({reason:.200})"
        ) from None
    return mean


@cache
def _load(model: Model) -> Any:
    import torch

    saved = io.BytesIO(read_unchanged(AudioSource(model.path), model.hash))
    load: Any = torch.jit.load
    with warnings.catch_warnings(action="ignore"):  # that TorchScript is deprecated
        return load(saved, map_location="cpu").eval()  # it was saved on a GPU
