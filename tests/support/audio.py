import io
import wave

import av
import numpy as np

from csbench.audio.decode import decoding


def numbered_wav(number, seconds=0.1):
    """A clip whose every sample is its number, so that a fake server can tell which it is."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(np.full(round(16_000 * seconds), number, "<i2").tobytes())
    return buffer.getvalue()


def clip_number(audio):
    with av.open(io.BytesIO(audio), options={"max_probe_packets": "1"}) as container:
        return int(next(container.decode(audio=0)).to_ndarray().flat[0])


def write_audio(path, samples, rate, codec):
    """Encode float samples, channels by time, in the container that the extension names."""
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(samples)]
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32), format="fltp", layout=layout)
    frame.sample_rate, frame.pts = rate, 0
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def tone(seconds, rate, channels=1, hertz=440):
    samples = 0.4 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)
    return np.tile(samples, (channels, 1))


def decode(source, audio_hash):
    """The samples as channels by time, and their rate."""
    with decoding(source, audio_hash) as (blocks, rate):
        return np.concatenate(list(blocks), axis=1), rate
