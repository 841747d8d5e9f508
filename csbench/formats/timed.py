"""What the formats with times have in common."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from csbench.errors import InputError
from csbench.formats.row import to_milliseconds
from csbench.records import Segment, Transcript, Word


def seconds(value: str, where: str) -> int:
    """Convert a time written in seconds to milliseconds, or raise InputError."""
    if (time := to_milliseconds(value)) is None:
        raise InputError(f"{where}: {value!r:.40} should be a time in seconds, from 0 up")
    return time


def span(start: int, end: int, where: str) -> tuple[int, int]:
    """Return the two times, or raise InputError if they are in the wrong order."""
    if end < start:
        raise InputError(f"{where}: it ends ({end} ms) before it starts ({start} ms)")
    return start, end


def in_time_order(segments: Iterable[Segment]) -> tuple[Segment, ...]:
    """Return the segments sorted by their starts, if all have one."""
    ordered = list(segments)
    if all(segment.start_ms is not None for segment in ordered):
        ordered.sort(key=attrgetter("start_ms"))
    return tuple(ordered)


def from_words(words: Iterable[Word]) -> Transcript:
    """Return a transcript with a segment for each speaker's turn."""
    segments = []
    for speaker, turn in groupby(words, attrgetter("speaker")):
        said = tuple(turn)
        start = min((word.start_ms for word in said if word.start_ms is not None), default=None)
        end = max((word.end_ms for word in said if word.end_ms is not None), default=None)
        text = " ".join([word.text for word in said])
        segments.append(Segment(text, start, end, None, speaker, said))
    return Transcript.of(tuple(segments))
