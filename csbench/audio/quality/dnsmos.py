"""Predicted mean opinion scores: Microsoft's DNSMOS P.835 and P.808, and DNSMOS-C.

Microsoft's networks come with `speechmos`. DNSMOS-C is the user's TorchScript checkpoint.
"""

import io
import math
import warnings
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csbench.audio.identity import read_unchanged
from csbench.audio.quality import RATE
from csbench.audio.quality.model import Model, microsoft_model
from csbench.audio.samples import Samples
from csbench.errors import InputError
from csbench.records import AudioSource

_WINDOW, _HOP = 10 * RATE, 5 * RATE
_FRAME_HOP = 160
_LENGTH = 144_160  # 9.01 s
_OVERALL_FIT = (-0.06766283, 1.11546468, 0.04602535)  # Microsoft's, from the network to a MOS
_FRAME, _BANDS = 321, 120


def windows(segment: Samples) -> list[Samples]:
    """Cut audio into ten seconds every five, and a last window that ends with it.

    Shorter audio is looped to fill one window.
    """
    if len(segment) <= _WINDOW:
        return [np.resize(segment, _WINDOW)]
    last = len(segment) - _WINDOW
    return [segment[start : start + _WINDOW] for start in [*range(0, last, _HOP), last]]


def magnitudes(samples: Samples, size: int) -> Samples:
    """Return a spectrogram, time by frequency, as librosa does: periodic Hann, centred."""
    frames = sliding_window_view(np.pad(samples, size // 2), size)[::_FRAME_HOP]
    spectra: Samples = abs(np.fft.rfft(frames * np.hanning(size + 1)[:-1])).astype(np.float32)
    return spectra


def p835(window: Samples) -> float:
    """Return P.835's overall score. As in Microsoft's code, it hears a window's first 9.01 s."""
    return float(np.polyval(_OVERALL_FIT, _run("sig_bak_ovr", window[:_LENGTH])[2]))


def p808(clip: Samples) -> float:
    """Return P.808 for a clip as Microsoft does: doubled until it fits, then a window a second."""
    while len(clip) < _LENGTH:
        clip = np.tile(clip, 2)
    starts = range(0, max(len(clip) // RATE - 9, 1) * RATE, RATE)
    return float(np.mean([_run("model_v8", _mel(clip[at : at + 9 * RATE]))[0] for at in starts]))


def _mel(samples: Samples) -> Samples:
    power = np.square(magnitudes(samples, _FRAME)) @ _mel_filters()
    decibels = 10 * np.log10(np.maximum(power, 1e-10))
    scaled: Samples = (np.maximum(decibels - decibels.max(), -80) + 40) / 40
    return scaled


@cache
def _mel_filters() -> Samples:
    """Return Slaney's filters: triangles of equal area, even up to 1 kHz and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, _BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_FRAME, 1 / RATE)
    corners = zip(edges, edges[1:], edges[2:], strict=False)
    filters = [np.interp(hertz, (a, b, c), (0, 2 / (c - a), 0)) for a, b, c in corners]
    return np.array(filters, np.float32).T


def _run(name: str, features: Samples) -> Any:
    return _network(name).run(None, {"input_1": features[None].astype(np.float32)})[0][0]


@cache
def _network(name: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the workers already fill the cores
    path = str(microsoft_model(name))
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def c_features(window: Samples) -> Samples:
    """Return DNSMOS-C's input for a window: log magnitudes, 1,001 frames by 161 frequencies."""
    logarithms: Samples = np.log10(magnitudes(window, 320).clip(1e-7, 1e7))
    return logarithms


def c_mos(model: Model, window: Samples) -> float:
    """Return DNSMOS-C's score for a window: the mean of the distribution that it predicts."""
    import torch

    try:
        with torch.inference_mode():
            [[mean, _variance]] = _checkpoint(model)(
                torch.from_numpy(c_features(window))[None, None]
            )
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
def _checkpoint(model: Model) -> Any:
    import torch

    saved = io.BytesIO(read_unchanged(AudioSource(model.path), model.hash))
    load: Any = torch.jit.load
    with warnings.catch_warnings(action="ignore"):  # that TorchScript is deprecated
        return load(saved, map_location="cpu").eval()  # it was saved on a GPU
