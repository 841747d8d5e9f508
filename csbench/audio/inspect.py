"""Proving that audio can be decoded, and describing it."""

import os
import wave
from pathlib import Path

from csbench.audio.identity import file_hash
from csbench.records import AudioInfo, AudioSource


def survey(path: str) -> tuple[str, AudioInfo | None]:
    """A file's hash and, where that takes no decoding, what it is as one clip."""
    digest, duration_ms = file_hash(path), _plain_wav_ms(path)
    return digest, AudioInfo(digest, duration_ms, "wav") if duration_ms else None


def inspect(source: AudioSource, audio_hash: str) -> AudioInfo:
    from csbench.audio.decode import decode_through  # only what needs PyAV pays for importing it

    return AudioInfo(audio_hash, *decode_through(source))


def _plain_wav_ms(path: str) -> int:
    """Plain PCM has no codec that could fail, so a header that fits the file is proof enough.

    That is twenty times as quick as decoding. Anything else gives 0.
    """
    try:
        with Path(path).open("rb") as file, wave.open(file) as wav:
            channels, width, rate, frames, *_ = wav.getparams()
            size = os.fstat(file.fileno()).st_size
            fits = file.tell() + channels * width * frames <= size < 2**32  # or it has overflowed
            return round(1000 * frames / rate) if fits and width <= 4 else 0
    except Exception:  # `wave` raises almost anything on a file that it doesn't understand
        return 0
