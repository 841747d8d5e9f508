"""The two open enhancers, with their packages' own defaults."""

import ctypes

import numpy as np

from csbench.audio.blocks import blocks_in_frames, in_blocks, joined, resampled
from csbench.audio.samples import FULL_SCALE, Samples
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering
from csbench.errors import InputError

_RNNOISE_RATE = 48_000
_RNNOISE_DELAY = 960


def process(audio: Rendering, action: Action) -> Rendering:
    package = action.value["package"]
    try:
        return _rnnoise(audio) if package == "pyrnnoise" else _spectral_gate(audio)
    except (ImportError, OSError, ValueError) as error:
        raise InputError(f"{package} says: {error}") from None


def _rnnoise(audio: Rendering) -> Rendering:
    from pyrnnoise import rnnoise

    state = rnnoise.create()

    def step(frame: Samples) -> Samples:
        frame *= FULL_SCALE
        # The C function itself: pyrnnoise's wrapper casts to 16 bits, where loud peaks wrap round.
        pointer = frame.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
        rnnoise.lib.rnnoise_process_frame(state, pointer, pointer)
        frame *= 1 / FULL_SCALE
        return frame

    try:
        blocks = resampled(in_blocks(audio.samples), audio.rate, _RNNOISE_RATE)
        cleaned = blocks_in_frames(step, blocks, rnnoise.FRAME_SIZE, _RNNOISE_DELAY)
        return audio.sounding(joined(resampled(cleaned, _RNNOISE_RATE, audio.rate)))
    finally:
        rnnoise.destroy(state)


def _spectral_gate(audio: Rendering) -> Rendering:
    from noisereduce import reduce_noise

    with np.errstate(all="ignore"):  # it divides digital silence by itself
        gated = reduce_noise(audio.samples, audio.rate)
    return audio.sounding(np.nan_to_num(gated, copy=False).astype(np.float32, copy=False))
