"""Checking a FLAC file by its own checksums, which is many times quicker than decoding it.

The format is RFC 9639's. Only the usual shape of file is vouched for: blocks of one size, a stated
length, and no picture or foreign tag. Any other file may still be good, which decoding will tell.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path
from typing import BinaryIO, NamedTuple

from fastcrc.crc16 import umts as crc16

from csbench.audio.identity import Stamp

_START = re.compile(rb"fLaC[\x00\x80]\x00\x00\x22")  # the mark, and the header of STREAMINFO
_SYNC = re.compile(rb"\xff\xf8")  # starts each frame, and turns up inside frames by chance
_PADDING, _APPLICATION, _SEEK_TABLE, _COMMENTS = 1, 2, 3, 4
_LONGEST_HEADER = 16  # bytes
_READ = 1 << 20  # bytes

# What the codes in a frame's header stand for. With a 0, the value is somewhere else.
_BLOCK_SIZES = (0, 192, 576, 1152, 2304, 4608, 0, 0, *(256 << power for power in range(8)))
_RATES = (0, 88200, 176400, 192000, 8000, 16000, 22050, 24000, 32000, 44100, 48000, 96000)
_RATE_AFTER_HEADER = {12: (1, 1000), 13: (2, 1), 14: (2, 10)}  # its bytes, and its unit in Hz
_CHANNELS = (1, 2, 3, 4, 5, 6, 7, 8, 2, 2, 2, 0, 0, 0, 0, 0)
_BITS = (0, 8, 12, 0, 16, 20, 24, 0)


class _Unproven(Exception):
    """The file is damaged or unusual."""


class _Block(NamedTuple):
    """The audio that one frame holds."""

    samples: int
    rate: int
    channels: int
    bits: int


def intact_flac(file: BinaryIO) -> tuple[int, int] | None:
    """Return the milliseconds and channels of a FLAC file whose frames are all there and intact.

    A CRC-16 misses one random corruption in 65,536. It also passes a file that ended in a zero
    byte and has lost just that byte.
    """
    try:
        block, total = _stream_info(file)
        full, rest = divmod(total - 1, block.samples)
        last = block._replace(samples=rest + 1)
        number, codes = -1, None
        for number, header in enumerate(_frame_headers(file)):
            if number > full or not header.startswith(coded := _coded(number), 4):
                return None
            # A header with the codes of the one before needs no reading.
            if number == full or header[2] != codes:
                if _block(header, 4 + len(coded)) != (last if number == full else block):
                    return None
                codes = header[2]
    except (_Unproven, ValueError):
        return None
    if number != full:
        return None
    # Added frame by frame, as in decoding, so that half a millisecond rounds the same way.
    seconds = sum(chain(repeat(block.samples / block.rate, full), [last.samples / last.rate]))
    return round(seconds * 1000), block.channels


@lru_cache(maxsize=64)  # one file can hold thousands of clips
def is_joined(stamped: Stamp) -> bool:
    """Whether a file is several FLAC files end to end, in which seeking finds the wrong one."""
    with Path(stamped.path).open("rb") as file:
        data, starts = b"", 0
        while starts < 2 and (more := file.read(_READ)):
            starts += len(_START.findall(data := data[-7:] + more))
    return starts > 1


def _stream_info(file: BinaryIO) -> tuple[_Block, int]:
    """Read all the metadata. Return the block that frames should hold, and the total samples."""
    if len(info := file.read(42)) < 42 or not _START.match(info):
        raise _Unproven
    is_last = info[4] & 0x80
    while not is_last:
        header = int.from_bytes(file.read(4))
        is_last, kind, data = header >> 31, header >> 24 & 0x7F, file.read(header & 0xFFFFFF)
        has_picture = kind == _COMMENTS and b"metadata_block_picture" in data.lower()
        if has_picture or kind not in (_PADDING, _APPLICATION, _SEEK_TABLE, _COMMENTS):
            raise _Unproven
    smallest, largest, packed = map(int.from_bytes, (info[8:10], info[10:12], info[18:26]))
    block = _Block(largest, packed >> 44, (packed >> 41 & 7) + 1, (packed >> 36 & 31) + 1)
    total = packed & (1 << 36) - 1
    if smallest != largest or largest < 16 or not block.rate or not total:
        raise _Unproven
    return block, total


def _frame_headers(file: BinaryIO) -> Iterator[bytes]:
    """Yield the start of each frame that matches its checksum.

    A frame ends in its own CRC-16, so the CRC of a whole frame is 0.
    """
    data = b""
    while more := file.read(_READ):
        if len(data) > _READ or not _SYNC.match(data := data + more):
            raise _Unproven
        view, start, checked, crc = memoryview(data), 0, 0, 0
        for sync in _SYNC.finditer(data, 1):
            crc = crc16(view[checked : (checked := sync.start())], crc)
            if crc == 0:
                yield data[start : start + _LONGEST_HEADER]
                start = checked
        data = data[start:]
    if crc16(data) or data.endswith(b"\0"):  # zeros after a frame would leave the CRC at 0
        raise _Unproven
    yield data[:_LONGEST_HEADER]


def _coded(number: int) -> bytes:
    """Return a frame's number as its header has it, which is as UTF-8 would."""
    return chr(number).encode(errors="surrogatepass")


def _block(header: bytes, at: int) -> _Block:
    """Read a frame's header, in which `at` is the first byte after the frame's number."""
    size_code, rate_code = divmod(header[2], 16)
    samples = _BLOCK_SIZES[size_code]
    if size_code in (6, 7):  # it follows, in one byte or two
        samples = int.from_bytes(header[at : (at := at + size_code - 5)]) + 1
    if rate_code < len(_RATES):
        rate = _RATES[rate_code]
    else:
        width, unit = _RATE_AFTER_HEADER.get(rate_code, (0, 0))
        rate = int.from_bytes(header[at : at + width]) * unit
    return _Block(samples, rate, _CHANNELS[header[3] >> 4], _BITS[header[3] >> 1 & 7])
