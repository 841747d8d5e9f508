"""Encoding audio that a provider can't take as it is."""

import io
import wave

import av
import numpy as np

from csbench.audio.decode import decode
from csbench.audio.samples import Samples
from csbench.records import AudioSource

_FLAC_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")


def source_as_flac(source: AudioSource, audio_hash: str) -> bytes:
    return to_flac(*decode(source, audio_hash))


def to_pcm16(mono: Samples) -> bytes:
    return np.rint(mono * 2**15).clip(-(2**15), 2**15 - 1).astype("<i2").tobytes()


def to_wav(mono: Samples, rate: int) -> bytes:
    """The same samples always give the same bytes, whatever the library's version."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(to_pcm16(mono))
    return buffer.getvalue()


def to_flac(samples: Samples, rate: int) -> bytes:
    """FLAC at the same rate and channels: 16-bit where that loses nothing, else 24-bit."""
    if len(samples) > len(_FLAC_LAYOUTS):
        samples = samples.mean(axis=0, keepdims=True)
    levels = np.rint(samples.T * 2**23).clip(-(2**23), 2**23 - 1).astype(np.int32).reshape(1, -1)
    wide = bool((levels & 0xFF).any())
    pcm = levels << 8 if wide else (levels >> 8).astype(np.int16)
    depth, layout = "s32" if wide else "s16", _FLAC_LAYOUTS[len(samples) - 1]

    frame = av.AudioFrame.from_ndarray(pcm, format=depth, layout=layout)
    frame.sample_rate = rate
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="flac") as container:
        stream = container.add_stream("flac", rate=rate, layout=layout, format=depth)
        assert isinstance(stream, av.AudioStream)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()
