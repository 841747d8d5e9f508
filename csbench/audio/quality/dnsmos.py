"""Microsoft's DNSMOS P.835 and P.808, on the networks that come with `speechmos`."""

from functools import cache
from typing import Any

import numpy as np

from csbench.audio.quality import RATE
from csbench.audio.quality.model import microsoft_model
from csbench.audio.quality.windows import magnitudes
from csbench.audio.samples import Samples

_LENGTH = 144_160  # 9.01 s
_OVERALL_FIT = (-0.06766283, 1.11546468, 0.04602535)  # Microsoft's, from the network to a MOS
_FRAME, _BANDS = 321, 120


def p835(window: Samples) -> float:
    """The overall score. As in Microsoft's code, the network hears the first 9.01 s of ten."""
    return float(np.polyval(_OVERALL_FIT, _run("sig_bak_ovr", window[:_LENGTH])[2]))


def p808(clip: Samples) -> float:
    """For a whole clip, as Microsoft scores one: doubled until it fits, then a window a second."""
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
    """Slaney's: triangles of equal area, evenly spaced up to 1 kHz and logarithmically above."""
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
