"""How reverberant a room is, from its impulse response."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from csbench.audio.convolve import convolve
from csbench.audio.samples import Samples, padded

_PROBE_SECONDS = 4
_ENVELOPE_RATE = 2048


def from_direct_sound(response: Samples, rate: int) -> Samples:
    """Trim a response to a millisecond before the sound arrives, and scale it to unit energy."""
    sizes = abs(response)
    arrival = int((sizes >= sizes.max() / 4).argmax())
    kept = response[max(arrival - rate // 1000, 0) :]
    return kept / np.linalg.norm(kept)


def rt60(response: Samples, rate: int) -> float:
    """Return the seconds to fall by 60 dB, from Schroeder's curve between -5 and -25 dB."""
    left = np.cumsum(np.square(response[::-1], dtype=np.float64))[::-1]
    return 3 * int(np.sum((left < left[0] * 10**-0.5) & (left > left[0] * 10**-2.5))) / rate


def room_srmr(response: Samples, rate: int) -> float:
    """Return the SRMR of a fixed, speech-like sound played in the room."""
    return srmr(convolve(_speech_like_probe(rate), response), rate)


def srmr(samples: Samples, rate: int) -> float:
    """Speech-to-reverberation modulation energy ratio (Falk, Zheng and Chan, 2010).

    In 23 gammatone bands, the envelopes' energy at the pace of syllables (4 to 18 Hz) over that
    at 29 to 128 Hz, which reverberation adds. The filters are applied by magnitude alone.
    """
    seconds = -(-len(samples) // rate)
    spectrum = np.fft.rfft(padded(samples, 0, seconds * rate))
    size = seconds * _ENVELOPE_RATE
    energy = np.zeros(size // 2)
    for centre in np.geomspace(125 + 229, rate / 2 + 229, 23, endpoint=False) - 229:  # ERB scale
        first = max(round(centre * seconds) - size // 2, 0)
        band = spectrum[first : first + size]
        offsets = ((first + np.arange(len(band))) / seconds - centre) / (25.2 + 0.11 * centre)
        envelope = abs(np.fft.ifft(band / (1 + offsets**2) ** 2, size))
        energy += abs(np.fft.rfft(envelope)[1:]) ** 2
    ratios = np.arange(1, size // 2 + 1) / seconds / np.geomspace(4, 128, 8)[:, None]
    bands = (energy / (1 + 4 * (ratios - 1 / ratios) ** 2)).sum(axis=1)
    return float(bands[:4].sum() / bands[4:].sum())


@cache
def _speech_like_probe(rate: int) -> Samples:
    """Voiced bursts of a syllable's length, each with its own glide of pitch and formant."""
    rng = np.random.default_rng(0)
    bursts: list[NDArray[np.float64]] = []
    while sum(map(len, bursts)) < _PROBE_SECONDS * rate:
        length = round(rng.uniform(0.12, 0.3) * rate)
        pitch = np.geomspace(rng.uniform(160, 260), rng.uniform(160, 260), length)
        harmonics = np.arange(1, 16)[:, None]
        formant = 1 / (1 + ((harmonics * pitch - rng.uniform(300, 900)) / 300) ** 2)
        voice = (formant * np.sin(harmonics * np.cumsum(2 * np.pi * pitch / rate))).sum(axis=0)
        bursts += [voice * np.hanning(length), np.zeros(round(rng.uniform(0, 0.1) * rate))]
    return np.concatenate(bursts, dtype=np.float32)
