"""Proving that audio can be decoded, and describing it."""

import hashlib
import io
import wave
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO

from csbench.audio.flac import intact_flac_ms
from csbench.audio.identity import SMALL_BYTES, file_hash
from csbench.errors import AudioError
from csbench.records import AudioInfo, AudioSource


def survey(path: str) -> tuple[str, AudioInfo | None]:
    """Return a file's hash and, where that takes no decoding, what it is as one clip."""
    data = _read_if_small(path)
    digest = file_hash(path) if data is None else hashlib.sha256(data).hexdigest()
    with suppress(OSError), Path(path).open("rb") if data is None else io.BytesIO(data) as file:
        for extension, measure in ("flac", intact_flac_ms), ("wav", _plain_wav_ms):
            file.seek(0)
            if duration_ms := measure(file):
                return digest, AudioInfo(digest, duration_ms, extension)
    return digest, None


def inspect(source: AudioSource, audio_hash: str) -> AudioInfo:
    """Decode the source and describe it. Raise AudioError if it can't be decoded."""
    from csbench.audio.decode import decode_through  # only what needs PyAV pays for importing it

    return AudioInfo(audio_hash, *decode_through(source))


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


def _plain_wav_ms(file: BinaryIO) -> int:
    """Return the duration of a PCM WAV file whose header fits its size, or else 0.

    Plain PCM has no codec that could fail, so that is proof enough, and twenty times as quick as
    decoding.
    """
    try:
        with wave.open(file) as wav:
            channels, width, rate, frames, *_ = wav.getparams()
            end = file.tell() + channels * width * frames
            fits = end <= file.seek(0, io.SEEK_END) < 2**32  # or it has overflowed
            return round(1000 * frames / rate) if fits and width <= 4 else 0
    except Exception:  # `wave` raises almost anything on a file that it doesn't understand
        return 0
