"""One channel through one of FFmpeg's filters or codecs."""

import av
import numpy as np
from numpy.typing import NDArray

from csbench.audio.samples import Samples


def through_filter(
    samples: NDArray[np.floating], rate: int, name: str, **options: object
) -> Samples:
    """Filters that feed back run here, since NumPy has no quick loop for them."""
    source, graph = _frame(samples, rate), av.filter.Graph()
    graph.link_nodes(
        graph.add_abuffer(format=source.format.name, sample_rate=rate, layout="mono"),
        graph.add(name, ":".join(f"{option}={value}" for option, value in options.items())),
        graph.add("abuffersink"),
    ).configure()
    graph.push(source)
    frame = graph.pull()
    assert isinstance(frame, av.AudioFrame)
    return np.asarray(frame.to_ndarray()[0], np.float32)


def through_codec(samples: Samples, rate: int, codec: str, **options: str) -> tuple[Samples, int]:
    """The samples once encoded and decoded, without the codec's delay, and the decoder's rate."""
    encoder, decoder = (av.CodecContext.create(codec, mode) for mode in ("w", "r"))
    assert isinstance(encoder, av.AudioCodecContext) and isinstance(decoder, av.AudioCodecContext)
    for context in (encoder, decoder):
        context.sample_rate, context.layout = rate, "mono"
    encoder.format, encoder.options = "s16", options
    packets = [*encoder.encode(_frame(samples, rate)), *encoder.encode(None)]
    decoder.extradata = encoder.extradata
    # Bytes alone: PyAV 19's packets note the delay in the encoder's samples, not the decoder's.
    frames = [frame for packet in packets for frame in decoder.decode(av.Packet(bytes(packet)))]
    levels = np.concatenate([frame.to_ndarray()[0] for frame in frames], dtype=np.float32)
    return levels / np.float32(32768), frames[0].sample_rate


def _frame(samples: NDArray[np.floating], rate: int) -> av.AudioFrame:
    depth = "dblp" if samples.dtype == np.float64 else "fltp"
    frame = av.AudioFrame.from_ndarray(samples[None], format=depth, layout="mono")
    frame.sample_rate, frame.pts = rate, 0
    return frame
