"""Opening an audio file with FFmpeg, and finding the frames of a stretch in it."""

import atexit
import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import av

from csbench.audio.identity import Stamp, open_unchanged, stamp
from csbench.audio.wav import Spliced, is_audio, wav_layout
from csbench.errors import AudioError
from csbench.records import AudioSource, Remark

_OPTIONS = {
    "protocol_whitelist": "none",  # a playlist must not reach other files or the network
    "max_probe_packets": "1",  # the default spends 3 ms on each WAV file, looking for DTS in it
    "indexmem": str(1 << 30),  # the default forgets where packets are after 20 minutes of MP3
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
LEEWAY_MS = 500  # between the length that a header states and the true one
_LONGEST_INDEX = 16 << 20  # bytes
_DEFAULT = 1  # FFmpeg's flag for a default track
_FAR_IN_MS = 300_000
_SEEK_MARGIN_MS = 1000  # lets a lossy decoder settle before the stretch begins


class Container:
    """An open file's audio track: its only one, or its default."""

    def __init__(self, file: BinaryIO) -> None:
        with ExitStack() as stack:
            stack.enter_context(file)
            self._file, self._wav = file, wav_layout(file)
            self._spliced: Any = None
            if self._wav and (self._wav.is_understated or self._wav.is_too_large):
                self._spliced = Spliced(file, self._wav)
            self._read_to = file.seek(0)
            self._av = stack.enter_context(
                av.open(self._spliced or file, "r", container_options=_OPTIONS, **_LENIENT_TAGS)
            )
            self._stream = _track(self._av.streams.audio)
            if self._stream.codec_context is None:
                raise AudioError("it can't be decoded as audio (its codec is unknown)")
            self.codec: str = self._stream.codec_context.codec.canonical_name
            self.close = stack.pop_all().close

    @property
    def extension(self) -> str | None:
        """The file's usual extension, or None if it has to be converted for upload."""
        extension, codecs = _UPLOADABLE.get(self._av.format.name, (None, ()))
        is_plain = len(self._av.streams) == 1 and self.codec.startswith(codecs)
        return extension if is_plain and not self._spliced else None

    @property
    def rate(self) -> int:
        return int(self._stream.codec_context.sample_rate)

    @property
    def channels(self) -> int:
        return int(self._stream.codec_context.channels)

    @property
    def stated_ms(self) -> int | None:
        """The length that the header states, which may be a guess."""
        return int(self._av.duration) // 1000 if self._av.duration else None

    def frames(self, source: AudioSource) -> Iterator[tuple[av.AudioFrame, slice]]:
        """Yield each frame that the source's stretch touches, with the slice that is in it."""
        origin = float((self._stream.start_time or 0) * (self._stream.time_base or 0))
        position: int | None = 0
        if source.start_ms > _SEEK_MARGIN_MS:
            self._av.seek(round((origin * 1000 + source.start_ms - _SEEK_MARGIN_MS) * 1000))
            position = None
        decoder = self._stream.codec_context
        if self.is_slow_to_reach(source):  # so it stays open, and no stretch may colour the next
            decoder = _fresh_decoder(decoder)
        for frame in self._decoded(decoder):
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

    def remarks(self, heard_ms: int | None) -> Iterator[Remark]:
        """Yield what is unusual about the file. Give `heard_ms` once all of it has been decoded.

        Raises AudioError if it holds audio that decoding didn't reach.
        """
        if len(tracks := self._av.streams.audio) > 1:
            yield "first track" if self._stream.index == tracks[0].index else "other track"
        if self._wav:
            if self._wav.is_understated:
                yield "understated"
            elif self._wav.is_overstated and heard_ms:
                yield "short"
        elif heard_ms and len(self._av.streams) == 1:
            if self._has_more():
                raise AudioError(
                    "it holds more than its header says, as when files are joined end to end. "
                    "Export it again, or list the parts as clips"
                )
            # An MP3 file's length is often a guess, and no decoder stops at it.
            excess = heard_ms - (self.stated_ms or heard_ms)
            if excess > LEEWAY_MS and self.extension not in (None, "mp3"):
                yield "understated"
            elif -excess > max(LEEWAY_MS, heard_ms / 10):
                yield "short"

    def _has_more(self) -> bool:
        """Whether the last packet is followed by another such file, or by bare samples."""
        total = self._file.seek(0, io.SEEK_END)
        self._file.seek(0)
        head = self._file.read(12)
        self._file.seek(self._read_to)
        if head[4:8] == b"ftyp":  # MP4, whose index may follow its audio
            return self._read_to > 0 and head[4:] in self._file.read(_LONGEST_INDEX)
        is_raw = self.codec.startswith("pcm_") and self._av.format.name in ("aiff", "w64", "wav")
        return is_raw and (
            self._file.read(4) == head[:4] or is_audio(self._file, self._read_to, total)
        )

    def is_slow_to_reach(self, source: AudioSource) -> bool:
        """Whether seeking to it is slow: in MP3 or AAC, FFmpeg first lists every earlier packet."""
        return self.codec in ("mp3", "aac") and _is_far_in(source)

    def _decoded(self, decoder: av.AudioCodecContext) -> Iterator[av.AudioFrame]:
        for packet in self._av.demux(self._stream):
            if packet.size and packet.pos is not None:
                self._read_to = packet.pos + packet.size
            try:
                yield from decoder.decode(packet)
            except av.InvalidDataError:
                # Tags and cover art sit between the frames of many a good MP3; players skip them.
                if self._av.format.name != "mp3":
                    raise


def _track(tracks: Sequence[av.AudioStream]) -> av.AudioStream:
    """Return the track that a player would play. Raises AudioError if the file doesn't say."""
    if not tracks:
        raise AudioError("it has no audio track")
    marked = tracks if len(tracks) == 1 else [t for t in tracks if t.disposition.value & _DEFAULT]
    if len(marked) != 1:
        raise AudioError(
            f"it has {len(tracks)} audio tracks, and no one default. Save the one to be heard, as "
            "`ffmpeg -i FILE -map 0:a:0 first.flac` does the first"
        )
    return marked[0]


_MOST_LEFT_OPEN = 8
_left_open: dict[tuple[Stamp, bool], Container] = {}
"""Files that are slow to seek in, kept open with the latest last. One in use is not here."""


@contextmanager
def opened(source: AudioSource, audio_hash: str | None) -> Iterator[Container]:
    """Open a source's file. Given a hash, raise AudioError on reading bytes that differ from it."""
    with _decoding_errors(), ExitStack() as stack:
        stamped = stamp(source.path)
        file = open_unchanged(source, audio_hash) if audio_hash else Path(source.path).open("rb")  # noqa: SIM115
        key = (stamped, bool(audio_hash)) if _is_far_in(source) else None
        if key and (container := _left_open.pop(key, None)):
            file.close()
        else:
            container = Container(file)
        stack.callback(container.close)
        yield container
        is_slow = container.is_slow_to_reach(source)
        if key and is_slow and _left_open.setdefault(key, container) is container:
            stack.pop_all()
            _close_all_but(_MOST_LEFT_OPEN)


@atexit.register
def _close_all_but(count: int = 0) -> None:
    for key in list(_left_open)[::-1][count:]:
        with suppress(KeyError):  # another thread has taken it
            _left_open.pop(key).close()


def _fresh_decoder(decoder: av.AudioCodecContext) -> av.AudioCodecContext:
    new = av.CodecContext.create(decoder.codec)
    assert isinstance(new, av.AudioCodecContext)
    new.sample_rate, new.layout = decoder.sample_rate, decoder.layout
    new.extradata = decoder.extradata
    return new


def _is_far_in(source: AudioSource) -> bool:
    return source.start_ms > _FAR_IN_MS


@contextmanager
def _decoding_errors() -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, ValueError, OSError) as error:
        reason = getattr(error, "strerror", None) or error
        raise AudioError(f"it can't be decoded as audio ({reason})") from None
