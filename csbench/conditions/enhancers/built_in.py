"""The two open enhancers, with their packages' own defaults."""

import ctypes

import numpy as np

from csbench.audio.samples import Samples
from csbench.conditions.effects.levels import at_rate
from csbench.conditions.enhancers.frames import in_frames
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering
from csbench.errors import InputError

_RNNOISE_RATE = 48_000
_RNNOISE_DELAY = 960
_RNNOISE_SCALE = 32_768


def process(audio: Rendering, action: Action) -> Rendering:
    package = action.value["package"]
    try:
        return _rnnoise(audio) if package == "pyrnnoise" else _spectral_gate(audio)
    except (ImportError, OSError, ValueError) as error:
        raise InputError(f"{package} says: {error}") from None


def _rnnoise(audio: Rendering) -> Rendering:
    from pyrnnoise import rnnoise

    audio, state = at_rate(audio, _RNNOISE_RATE), rnnoise.create()

    def step(frame: Samples) -> Samples:
        # The C function itself: pyrnnoise's wrapper casts to 16 bits, where loud peaks wrap round.
        pointer = frame.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
        rnnoise.lib.rnnoise_process_frame(state, pointer, pointer)
        return frame

    try:
        late = in_frames(step, audio.samples * _RNNOISE_SCALE, rnnoise.FRAME_SIZE, _RNNOISE_DELAY)
    finally:
        rnnoise.destroy(state)
    return audio.sounding(late[_RNNOISE_DELAY:] * np.float32(1 / _RNNOISE_SCALE))


def _spectral_gate(audio: Rendering) -> Rendering:
    from noisereduce import reduce_noise

    with np.errstate(all="ignore"):  # it divides digital silence by itself
        gated = reduce_noise(audio.samples, audio.rate)
    return audio.sounding(np.nan_to_num(gated).astype(np.float32))
