"""WAV files past 4 GB. Unless it is RF64, the header can't count that far, so its size is wrong."""

import io
import struct
from typing import BinaryIO

_UNKNOWN_SIZE = b"\xff" * 4


class OpenEndedWav:
    """The file, with a header that says that the audio goes on to its end."""

    def __init__(self, file: BinaryIO, size_at: int) -> None:
        self._file, self._size_at = file, size_at
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        at = self._size_at - self._file.tell()
        data = self._file.read(size)
        if not -4 < at < len(data):
            return data
        return (data[: max(at, 0)] + _UNKNOWN_SIZE[max(-at, 0) :] + data[at + 4 :])[: len(data)]


def open_ended(file: BinaryIO) -> OpenEndedWav | None:
    """None for a file whose header can be believed."""
    try:
        if file.seek(0, io.SEEK_END) < 2**32 + 8:
            return None
        file.seek(0)
        head, at = file.read(1 << 20), 12
        while head.startswith(b"RIFF") and head[8:12] == b"WAVE" and at + 8 <= len(head):
            name, size = struct.unpack_from("<4sI", head, at)
            if name == b"data":
                return OpenEndedWav(file, at + 4)
            at += 8 + size + size % 2
        return None
    finally:
        file.seek(0)
