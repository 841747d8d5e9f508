"""Finding all the audio in a WAV file, whatever its header says.

A recorder that is stopped leaves a size that is too small, and a streaming service's chunks, joined
end to end, each have a header. A decoder that trusts the first header drops the rest.
"""

import io
import re
import struct
from bisect import bisect_right
from itertools import accumulate
from typing import BinaryIO, NamedTuple

from csbench.errors import AudioError

_NAME = re.compile(rb"[\w][\w .-]{3}")
_TAG = re.compile(rb"(?i)ID3[\x02-\x04 ]|TAG[\0 -~]{3}|APETAGEX|list|junk|levl")
_UNKNOWN_SIZE = b"\xff" * 4
_PLACEHOLDER = 0x7FFF_0000  # programs that write to a pipe state this size or more
_LEAST_AUDIO = 256  # bytes. Fewer are padding


class Layout(NamedTuple):
    """Where a WAV file's audio is."""

    header: bytes
    """All that comes before the first size of audio."""
    spans: list[tuple[int, int]]
    """The start and end of each run of audio, in bytes."""
    is_understated: bool = False
    is_overstated: bool = False
    is_too_large: bool = False
    """Unless it is RF64, a header can't count past 4 GB."""


def wav_layout(file: BinaryIO) -> Layout | None:
    """Return where a WAV file's audio is, or None for any other file.

    Raises AudioError if it is several files of different formats, joined.
    """
    total = file.seek(0, io.SEEK_END)
    if not (first := _data_chunk(file, 0)):
        return None
    form, start, size = first
    header = _read(file, 0, start - 4)
    if total >= 2**32 + 8:
        return Layout(header, [(start, total)], is_too_large=True)
    if start + size > total:
        is_cut = size < _PLACEHOLDER and start + size > total + _LEAST_AUDIO
        return Layout(header, [(start, total)], is_overstated=is_cut)
    spans, stated = [], (start, start + size)
    while True:
        end = min(start + size, total)
        after = _after_metadata(file, end, total)
        if following := _data_chunk(file, after) or _bare_data_chunk(file, after, form):
            spans.append((start, end))
            if following[0] != form:
                raise AudioError("it is WAV files of different formats, joined: convert each first")
            _, start, size = following
        else:
            spans.append((start, total if is_audio(file, end, total) else end))
            frame = int.from_bytes(form[12:14], "little") or 1  # part of one would shift the rest
            whole = [(begin, stop - (stop - begin) % frame) for begin, stop in spans]
            return Layout(header, whole, is_understated=spans != [stated])


def is_audio(file: BinaryIO, start: int, total: int) -> bool:
    """Whether what follows a file's stated audio is more audio, and not tags or padding."""
    if total - file.seek(_after_metadata(file, start, total)) < _LEAST_AUDIO:
        return False
    return any(block.strip(b"\0") for block in iter(lambda: file.read(1 << 16), b""))


class Spliced:
    """A WAV file, read as if one header with no size stood before all of its audio."""

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self._file, self._spans, self._at = file, layout.spans, 0
        self._header = layout.header + _UNKNOWN_SIZE
        self._ends = list(accumulate((b - a for a, b in self._spans), initial=len(self._header)))

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._ends[-1])[whence]
        return self._at

    def read(self, size: int) -> bytes:
        part = bisect_right(self._ends, self._at)
        if part == 0:
            data = self._header[self._at :][:size]
        elif part < len(self._ends):
            left = self._ends[part] - self._at
            data = _read(self._file, self._spans[part - 1][1] - left, min(size, left))
        else:
            data = b""
        self._at += len(data)
        return data


def _data_chunk(file: BinaryIO, at: int) -> tuple[bytes, int, int] | None:
    """Return the format, and the audio's start and stated size, of a WAV file that starts here."""
    head = _read(file, at, 12)
    if head[:4] != b"RIFF" or head[8:] != b"WAVE":
        return None
    at, form = at + 12, b""
    while len(chunk := _read(file, at, 24)) >= 8 and _NAME.match(chunk):
        name, size = struct.unpack_from("<4sI", chunk)
        if name == b"data":
            return form, at + 8, size
        form = chunk[8:] if name == b"fmt " else form
        at += 8 + size + size % 2
    return None


def _bare_data_chunk(file: BinaryIO, at: int, form: bytes) -> tuple[bytes, int, int] | None:
    head = _read(file, at, 8)
    return (form, at + 8, int.from_bytes(head[4:], "little")) if head[:4] == b"data" else None


def _after_metadata(file: BinaryIO, at: int, total: int) -> int:
    """Return where the chunks and tags that start here end."""
    while len(head := _read(file, at, 13)) == 13:
        if head[0] == 0 and _NAME.match(head, 1):  # a chunk of an odd size is padded
            at, head = at + 1, head[1:]
        if head.startswith((b"RIFF", b"data")):
            break
        size = min(int.from_bytes(head[4:8], "little"), int.from_bytes(head[4:8]))  # AIFF's way
        if _NAME.match(head) and at + 8 + size <= total:
            at += 8 + size
        else:
            return total if _TAG.match(head) else at
    return at


def _read(file: BinaryIO, at: int, size: int) -> bytes:
    file.seek(at)
    return file.read(size)
