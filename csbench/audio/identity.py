"""Audio is known by its content, never by its name."""

import hashlib
from pathlib import Path

from csbench.errors import AudioError
from csbench.records import AudioSource


def file_hash(path: str) -> str:
    try:
        with Path(path).open("rb", buffering=0) as file:
            digest = hashlib.sha256()
            while block := file.read(1 << 18):
                digest.update(block)
            return digest.hexdigest()
    except FileNotFoundError:
        raise AudioError("there is no such file") from None
    except (OSError, ValueError) as error:
        raise AudioError(f"it can't be read ({error})") from None


def source_hash(source: AudioSource, hash_of_file: str) -> str:
    """A whole file has the file's own hash. A stretch of one adds its bounds."""
    if source.is_whole:
        return hash_of_file
    return hashlib.sha256(f"{hash_of_file}:{source.start_ms}:{source.end_ms}".encode()).hexdigest()


def read_unchanged(source: AudioSource, expected_hash: str) -> bytes:
    """The bytes of the source's file, provided that they are still those which were checked.

    Otherwise an answer would be cached under the hash of audio that the provider never heard.
    """
    try:
        data = Path(source.path).read_bytes()
    except OSError as error:
        raise AudioError(f"{source.path} can't be read ({error.strerror})") from None
    if source_hash(source, hashlib.sha256(data).hexdigest()) != expected_hash:
        raise AudioError(f"{source.path} changed during the run")
    return data
