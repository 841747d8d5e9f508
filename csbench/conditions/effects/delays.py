"""Effects that add delayed copies of the audio."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from csbench.audio.ffmpeg import through_filter
from csbench.audio.samples import padded
from csbench.conditions.effects.levels import clipped
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering

_SWEEP_MS = 2


def echo(audio: Rendering, action: Action) -> Rendering:
    """Add one echo, as SoX's `echo 0.8 0.9 DELAY 0.3` does."""
    delay = action.value * audio.rate // 1000
    out = padded(audio.samples * (0.8 * 0.9), 0, len(audio.samples) + delay)
    out[delay:] += audio.samples * (0.3 * 0.9)
    return audio.sounding(clipped(out))


def phaser(audio: Rendering, action: Action) -> Rendering:
    """Apply SoX's `phaser 0.6 0.8 3 DECAY 2 -t`."""
    settings = {"in_gain": 0.6, "out_gain": 0.8, "delay": 3, "decay": action.value, "speed": 2}
    out = through_filter(audio.samples, audio.rate, "aphaser", **settings, type="t")
    return audio.sounding(clipped(out))


def chorus(audio: Rendering, action: Action) -> Rendering:
    """Add two voices, as SoX's `chorus 0.7 0.9 DELAY 0.4 0.25 2 -t DELAY+10 0.3 0.4 2 -s` does."""
    longest = (action.value + 10 + _SWEEP_MS) * audio.rate // 1000
    length = len(audio.samples) + longest
    line = padded(audio.samples, longest, longest + length)
    out = line[longest:] * (0.7 * 0.9)
    for decay, delays in zip((0.4, 0.3), _sweeps(action.value, longest, audio.rate), strict=True):
        for start in range(0, length, len(delays)):
            part = out[start : start + len(delays)]
            part += line[start:].take(delays[: len(part)]) * (decay * 0.9)
    return audio.sounding(clipped(out))


@cache
def _sweeps(delay_ms: int, longest: int, rate: int) -> list[NDArray[np.intp]]:
    """For each voice, where in the delay line it reads during one period of its sweep.

    In SoX 14.4 a sine voice ignores its delay: it sweeps from 0, and 0 means the whole line.
    The benchmark's audio was made that way, so this does the same.
    """
    depth = _SWEEP_MS * rate // 1000
    periods = (int(rate / float(np.float32(hertz))) for hertz in (0.25, 0.4))  # rounded as SoX does
    first, second = (np.arange(period) / period for period in periods)
    triangle = delay_ms * rate // 1000 + depth - 1 - 2 * depth * abs(2 * first - 1)
    sine = depth * (1 + np.sin(2 * np.pi * second)) / 2
    delays = [(sweep + 0.5).astype(np.intp) for sweep in (triangle, sine)]
    return [np.arange(len(each)) + -each % longest for each in delays]
