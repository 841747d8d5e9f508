"""Proving that audio can be decoded, and describing it."""

import hashlib
import io
import wave
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO

from csbench.audio.flac import intact_flac
from csbench.audio.identity import SMALL_BYTES, file_hash
from csbench.audio.wav import wav_layout
from csbench.errors import AudioError
from csbench.records import AudioInfo, AudioSource


def survey(path: str) -> tuple[str, AudioInfo | None]:
    """Return a file's hash and, where that takes no decoding, what it is as one clip."""
    data = _read_if_small(path)
    digest = file_hash(path) if data is None else hashlib.sha256(data).hexdigest()
    with suppress(OSError), Path(path).open("rb") if data is None else io.BytesIO(data) as file:
        for extension, measure in ("flac", intact_flac), ("wav", _plain_wav):
            file.seek(0)
            if (found := measure(file)) and found[0]:
                return digest, AudioInfo(digest, found[0], extension, None, found[1])
    return digest, None


def inspect(source: AudioSource, audio_hash: str) -> AudioInfo:
    """Decode the source and describe it. Raise AudioError if it can't be decoded."""
    from csbench.audio.decode import decode_through  # only what needs PyAV pays for importing it

    return decode_through(source, audio_hash)


def channel_count(path: str) -> int:
    """Return how many channels a file has, or 0 if it can't be opened."""
    from csbench.audio.container import opened

    with suppress(AudioError), opened(AudioSource(path), None) as container:
        return container.channels
    return 0


def _read_if_small(path: str) -> bytes | None:
    with suppress(OSError, ValueError):  # `file_hash` will meet it too, and explain it
        about = (file := Path(path)).stat()
        if S_ISREG(about.st_mode) and about.st_size <= SMALL_BYTES:
            return file.read_bytes()
    return None


def _plain_wav(file: BinaryIO) -> tuple[int, int] | None:
    """Return the milliseconds and channels of a PCM WAV file whose header fits its size.

    Plain PCM has no codec that could fail, so that is proof enough, and twenty times as quick as
    decoding.
    """
    try:
        with wave.open(file) as wav:
            channels, width, rate, frames, *_ = wav.getparams()
            end = file.tell() + channels * width * frames
            size = file.seek(0, io.SEEK_END)
            if not end <= size < 2**32 or width > 4:  # past 4 GB, it has overflowed
                return None
            if end < size and (layout := wav_layout(file)) and layout.is_understated:
                return None
            return round(1000 * frames / rate), channels
    except Exception:  # `wave` raises almost anything on a file that it doesn't understand
        return None
