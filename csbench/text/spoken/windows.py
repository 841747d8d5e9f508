"""Finding the stretches where two texts disagree."""

from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter

from rapidfuzz.distance import Levenshtein

from csbench.text.spoken.reading import Span, Text

Window = tuple[int, int, int, int]
"""A start and an end in the reference, then in the hypothesis."""

_START = attrgetter("start")


def windows(said: Text, heard: Text) -> Iterator[Window]:
    """What lies between the runs of a best alignment, widened to hold whole spans.

    The windows' edit distances add up to that of the texts, so each can be improved by itself.
    """
    hint = len(said.tokens) // 8
    runs = Levenshtein.editops(said.tokens, heard.tokens, score_hint=hint).as_matching_blocks()
    spans = _Spans(said, heard) if said.spans or heard.spans else None
    said_at = heard_at = 0
    for run in runs:
        a, b, size = run.a, run.b, run.size
        if spans and size:
            a, b, size = spans.clear_part(a, b, size)
            if size <= 0:
                continue
        if a > said_at or b > heard_at:
            yield said_at, a, heard_at, b
        said_at, heard_at = a + size, b + size


def spans_within(text: Text, start: int, end: int) -> list[Span]:
    """The spans of a window, counted from its start."""
    first, last = (bisect_left(text.spans, at, key=_START) for at in (start, end))
    return [Span(a - start, b - start, reading) for a, b, reading in text.spans[first:last]]


class _Spans:
    def __init__(self, said: Text, heard: Text) -> None:
        self._said, self._heard = _by_token(said), _by_token(heard)
        self._ends = len(said.tokens), len(heard.tokens)

    def clear_part(self, a: int, b: int, size: int) -> tuple[int, int, int]:
        """A run of equal tokens, less the spans that touch the disagreements on either side."""
        said, heard = self._said, self._heard
        head, tail = 0, size
        if (a or b) and (a in said or b in heard):
            head = 1
            while head < size and self._splits_span(a + head, b + head):
                head += 1
        is_last = (a + size, b + size) == self._ends
        if not is_last and (a + size - 1 in said or b + size - 1 in heard):
            tail -= 1
            while tail > head and self._splits_span(a + tail, b + tail):
                tail -= 1
        # Beside a number, one shared `y` or `the` is as likely to be chance as agreement.
        if size == 1 and (a - 1 in said or a + 1 in said or b - 1 in heard or b + 1 in heard):
            return a, b, 0
        return a + head, b + head, tail - head

    def _splits_span(self, a: int, b: int) -> bool:
        return self._said.get(a, a) < a or self._heard.get(b, b) < b


def _by_token(text: Text) -> dict[int, int]:
    """For each token in a span, where that span starts."""
    return {at: start for start, end, _ in text.spans for at in range(start, end)}
