"""Changes of tempo and of pitch."""

from fractions import Fraction

from csbench.audio.convolve import resample_softly
from csbench.audio.samples import padded
from csbench.audio.stretch import stretch_by_splicing, stretch_by_vocoder
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering


def tempo(audio: Rendering, action: Action) -> Rendering:
    """Change the tempo and keep the pitch, as SoX's `tempo FACTOR 30` does at 16 kHz."""
    out = stretch_by_splicing(audio.samples, action.value, segment=480, search=86, overlap=72)
    return audio.stretched(out, 1 / action.value)


def speed(audio: Rendering, action: Action) -> Rendering:
    """Play faster or slower, which changes both tempo and pitch."""
    out = resample_softly(audio.samples, round(audio.rate * action.value), audio.rate)
    return audio.stretched(out, 1 / action.value)


def pitch(audio: Rendering, action: Action) -> Rendering:
    """Shift the pitch as torchaudio does: stretch by a phase vocoder, then resample to fit."""
    ratio = Fraction(2 ** (action.value / 12)).limit_denominator(100)  # within a tenth of a cent
    out = stretch_by_vocoder(audio.samples, float(1 / ratio))
    out = resample_softly(out, ratio.numerator, ratio.denominator)
    return audio.sounding(padded(out, 0, len(audio.samples)))
