"""What is to be measured in a piece of audio."""

from collections.abc import Sequence

from csbench.records import Label, Record

_SHORTEST_MS = 1000

Span = tuple[int, int]


class Wanted(Record, frozen=True):
    spans: tuple[Span, ...]
    """In milliseconds: the segments that get a mean opinion score."""
    fidelity: bool = False
    """STOI and SI-SDR, which need the clean signal, at the same pace."""
    p808: bool = False
    pesq: bool = False


def scored_spans(labels: Sequence[Label], duration_ms: int) -> tuple[Span, ...]:
    """Each segment of a second or more with the main speaker in it. No labels make just one."""
    spans = [
        (each.start_ms, min(each.end_ms, duration_ms))
        for each in labels or [Label(0, duration_ms, "primary")]
        if each.label in ("primary", "mix")
    ]
    return tuple((start, end) for start, end in spans if end - start >= _SHORTEST_MS)
