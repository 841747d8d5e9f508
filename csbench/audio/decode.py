"""Any container, rate or channel count in; samples out."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import av
from av.container import InputContainer

from csbench.audio.identity import read_unchanged
from csbench.errors import AudioError
from csbench.records import AudioSource

if TYPE_CHECKING:
    from csbench.audio.samples import Samples

_OPTIONS = {
    "protocol_whitelist": "none",  # a playlist must not reach other files or the network
    "max_probe_packets": "1",  # the default spends 3 ms on each WAV file, looking for DTS in it
}
# Before version 19, PyAV refuses a file whose tags aren't UTF-8 unless it is told not to.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
# What may be uploaded as it is, by FFmpeg's names: container, extension and codecs' prefixes.
_UPLOADABLE = {
    "wav": ("wav", ("pcm_",)),
    "flac": ("flac", ("flac",)),
    "mp3": ("mp3", ("mp3",)),
    "ogg": ("ogg", ("opus", "vorbis")),
    "mov,mp4,m4a,3gp,3g2,mj2": ("m4a", ("aac",)),
    "matroska,webm": ("webm", ("opus", "vorbis")),
}
_SEEK_MARGIN_MS = 1000  # lets a lossy decoder settle before the stretch begins


def decode_through(source: AudioSource) -> tuple[int, str | None]:
    """Decode it all and keep none. Gives its milliseconds, and its extension if it can go as is."""
    with Path(source.path).open("rb") as file, _opened(file) as container:
        seconds = sum(
            (keep.stop - keep.start) / frame.sample_rate
            for frame, keep in _frames(container, source)
        )
        if not seconds:
            where = "" if source.is_whole else f" from {source.start_ms / 1000:g} s on"
            raise AudioError(f"it holds no sound{where}")
        extension, codecs = _UPLOADABLE.get(container.format.name, (None, ()))
        codec = container.streams.audio[0].codec_context.codec.canonical_name
        as_it_is = source.is_whole and len(container.streams) == 1 and codec.startswith(codecs)
        return round(seconds * 1000), extension if as_it_is else None


def decode(source: AudioSource, audio_hash: str) -> tuple["Samples", int]:
    """The samples as channels by time, and their rate."""
    import numpy as np

    blocks = []
    with _opened(io.BytesIO(read_unchanged(source, audio_hash))) as container:
        to_float = av.AudioResampler(format="flt")
        for frame, keep in _frames(container, source):
            rate = frame.sample_rate
            for converted in to_float.resample(frame):
                blocks.append(converted.to_ndarray().reshape(frame.samples, -1)[keep].T)
    return np.concatenate(blocks, axis=1, dtype=np.float32), rate


def decode_mono(source: AudioSource, audio_hash: str, rate: int) -> "Samples":
    """The mean of the channels, at the given rate."""
    import soxr

    samples, own_rate = decode(source, audio_hash)
    mono: Samples = samples.mean(axis=0)
    if own_rate != rate:
        mono = soxr.resample(mono, own_rate, rate)
    return mono


@contextmanager
def _opened(file: BinaryIO) -> Iterator[InputContainer]:
    try:
        with av.open(file, "r", container_options=_OPTIONS, **_LENIENT_TAGS) as container:
            if not container.streams.audio:
                raise AudioError("it has no audio track")
            yield container
    except (av.FFmpegError, ValueError, OSError) as error:
        reason = getattr(error, "strerror", None) or error
        raise AudioError(f"it can't be decoded as audio ({reason})") from None


def _frames(
    container: InputContainer, source: AudioSource
) -> Iterator[tuple[av.AudioFrame, slice]]:
    """Each frame that the source covers, with the part of it that the source covers."""
    stream = container.streams.audio[0]
    origin = float((stream.start_time or 0) * (stream.time_base or 0))
    position: int | None = 0
    if source.start_ms > _SEEK_MARGIN_MS:
        container.seek(round((origin * 1000 + source.start_ms - _SEEK_MARGIN_MS) * 1000))
        position = None
    for frame in _decoded(container):
        rate, length = frame.sample_rate, frame.samples
        if position is None:
            position = round(((frame.time or 0) - origin) * rate)
        first = max(source.start_ms * rate // 1000 - position, 0)
        last = length if source.end_ms is None else source.end_ms * rate // 1000 - position
        if last <= 0:
            return
        if first < length:
            yield frame, slice(first, min(last, length))
        position += length


def _decoded(container: InputContainer) -> Iterator[av.AudioFrame]:
    for packet in container.demux(container.streams.audio[0]):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            # Tags and cover art sit between the frames of many a good MP3; players skip them.
            if container.format.name != "mp3":
                raise
