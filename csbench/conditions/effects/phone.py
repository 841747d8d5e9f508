"""Telephone codecs and packet loss."""

import numpy as np

from csbench.audio.ffmpeg import through_codec
from csbench.audio.samples import padded
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering

_PACKET_MS, _FADE_MS = 20, 2
_MEAN_BURST = 2


def mu_law(audio: Rendering, action: Action) -> Rendering:
    return _coded(audio, "pcm_mulaw")


def a_law(audio: Rendering, action: Action) -> Rendering:
    return _coded(audio, "pcm_alaw")


def opus(audio: Rendering, action: Action) -> Rendering:
    return _coded(audio, "libopus", b=str(action.value * 1000), application="voip")


def packet_loss(audio: Rendering, action: Action) -> Rendering:
    """Silence packets by Gilbert's model, in which a loss makes the next one likelier."""
    size, share = max(audio.rate * _PACKET_MS // 1000, 1), action.value / 100
    count = -(-len(audio.samples) // size)
    chances = {True: 1 - 1 / _MEAN_BURST, False: share / (1 - share) / _MEAN_BURST}
    lost, chance = [], share
    for luck in np.random.default_rng(action.seed).random(count).tolist():
        lost.append(luck < chance)
        chance = chances[lost[-1]]

    packets = padded(audio.samples, 0, count * size).reshape(count, size)
    gone = np.array(lost)
    packets[gone] = 0
    # A jitter buffer fades the edges, so a gap comes with no click.
    fade = np.linspace(0, 1, max(size * _FADE_MS // _PACKET_MS, 1), dtype=np.float32)
    packets[1:][gone[:-1], : len(fade)] *= fade
    packets[:-1][gone[1:], -len(fade) :] *= fade[::-1]
    return audio.sounding(packets.ravel()[: len(audio.samples)])


def _coded(audio: Rendering, codec: str, **options: str) -> Rendering:
    decoded = through_codec(audio.samples, audio.rate, codec, **options)
    return audio.sounding(padded(decoded, 0, len(audio.samples)))
