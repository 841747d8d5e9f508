"""Adding a sound at a signal-to-noise ratio, which is of energy over the whole clip."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from csbench.audio.activity import FRAME_MS, speaking
from csbench.audio.identity import source_hash
from csbench.audio.samples import Samples
from csbench.conditions.effects.levels import read
from csbench.conditions.recipe import Action, Resource
from csbench.conditions.rendering import Rendering
from csbench.errors import AudioError
from csbench.records import Heard, Label

_SILENCE = 1e-4  # three steps of 16 bits: dither, which must not be amplified in a noise's place
_LABELS: tuple[Heard, ...] = ("noise", "primary", "secondary", "mix")


def white(audio: Rendering, action: Action) -> Rendering:
    """Add Gaussian noise."""
    noise = np.random.default_rng(action.seed).standard_normal(len(audio.samples), np.float32)
    return audio.sounding(audio.samples + _scaled(noise, audio.samples, action.value))


def recorded(audio: Rendering, action: Action) -> Rendering:
    """Add recorded noise, looped or cut to fit."""
    noise = _looped(action.resources, audio, first_channel=True)
    return audio.sounding(audio.samples + _scaled(noise, audio.samples, action.value))


def second_voice(audio: Rendering, action: Action) -> Rendering:
    """Add recorded speech, and label who is heard when."""
    voice = _scaled(_looped(action.resources, audio), audio.samples, action.value)
    primary, secondary = speaking(audio.samples, audio.rate), speaking(voice, audio.rate)
    if audio.labels:  # there is a second voice already, which loudness can't tell from the first
        primary[:] = False
        for held in audio.labels:
            frames = slice(held.start_ms // FRAME_MS, -(-held.end_ms // FRAME_MS))
            primary[frames] |= held.label in ("primary", "mix")
            secondary[frames] |= held.label in ("secondary", "mix")
    labels, start, length_ms = [], 0, round(1000 * len(voice) / audio.rate)
    for kind, run in groupby((primary + 2 * secondary).tolist()):
        end = min(start + FRAME_MS * len(list(run)), length_ms)
        if start < end:
            labels.append(Label(start, end, _LABELS[kind]))
        start = end
    return replace(audio, samples=audio.samples + voice, labels=tuple(labels))


def _scaled(noise: Samples, signal: Samples, snr: float) -> Samples:
    """Scale the noise, in place, to lie `snr` dB below the signal."""
    energies = [float(np.square(each).sum()) for each in (signal, noise)]
    noise *= np.float32((energies[0] / energies[1]) ** 0.5 * 10 ** (-snr / 20))
    return noise


def _looped(sounds: Sequence[Resource], audio: Rendering, first_channel: bool = False) -> Samples:
    """Join the sounds, equally loud, and repeat or cut them to the audio's length."""
    parts, left = [], len(audio.samples)
    for sound in sounds:
        if left > 0 and len(part := _first_samples(sound, left, audio.rate, first_channel)):
            part /= np.sqrt(np.square(part).mean())
            parts.append(part)
            left -= len(part)
    if not parts:
        raise AudioError(f"{sounds[0].source.path} is silent, so it can't be added as noise")
    once = len(audio.samples) - left
    looped = np.empty(len(audio.samples), np.float32)
    np.concatenate(parts, out=looped[:once])
    while once < len(looped):
        looped[once : 2 * once] = looped[: min(once, len(looped) - once)]
        once *= 2
    return looped


def _first_samples(sound: Resource, length: int, rate: int, first_channel: bool) -> Samples:
    """Return up to `length` samples: the first or, if those are silent, from the first sound."""
    head = sound
    if sound.source.is_whole:  # MUSAN's files last minutes, so decode only what is needed
        source = replace(sound.source, end_ms=length * 1000 // rate + 100)
        head = Resource(source, source_hash(source, sound.hash))
    samples = read(head, rate, first_channel=first_channel).samples[:length]
    if abs(samples).max() > _SILENCE:
        return samples
    samples = read(sound, rate, first_channel=first_channel).samples
    heard = abs(samples) > _SILENCE
    return samples[heard.argmax() :][:length] if heard.any() else samples[:0]
