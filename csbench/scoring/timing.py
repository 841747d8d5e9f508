"""Metrics from word times: how far off they are, and words taken from a background voice."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import ClassVar

from csbench.records import Label, Transcript
from csbench.scoring.annotations import Annotations
from csbench.scoring.counts import Counts
from csbench.text.alignment import Alignment

_MARGIN_MS = 250  # neither a label's edges nor a word's times are exact


class TimestampErrors(Counts, frozen=True):
    figure: ClassVar[str] = "meanMs"
    total_ms: int = 0
    boundaries: int = 0

    @property
    def ratio(self) -> tuple[float, float]:
        return self.total_ms, self.boundaries


def timestamp_errors(
    alignment: Alignment, reference: Annotations, hypothesis: Annotations
) -> TimestampErrors:
    """Sum the time differences at the starts and ends of the words that were heard right.

    Where one side writes as one word what the other writes as two, only the outer edges count.
    """
    gaps = []
    for at, partner in alignment.pairs:
        said, heard = reference.words[at], hypothesis.words[partner]
        if said and heard and alignment.said[at] == alignment.heard[partner]:
            for step, edges in (
                (-1, (said.start_ms, heard.start_ms)),
                (1, (said.end_ms, heard.end_ms)),
            ):
                inside = _word_continues(reference, at, step) or _word_continues(
                    hypothesis, partner, step
                )
                if not inside and edges[0] is not None and edges[1] is not None:
                    gaps.append(abs(edges[0] - edges[1]))
    return TimestampErrors(sum(gaps), len(gaps))


def _word_continues(annotations: Annotations, at: int, step: int) -> bool:
    words = annotations.words
    return 0 <= at + step < len(words) and words[at + step] is words[at]


class LeakedWords(Counts, frozen=True):
    figure: ClassVar[str] = "wordsPerMinute"
    words: int = 0
    milliseconds: int = 0

    @property
    def ratio(self) -> tuple[float, float]:
        return self.words, self.milliseconds / 60_000


def leaked_words(labels: Sequence[Label], hypothesis: Transcript) -> LeakedWords | None:
    """Count the words whose midpoint lies where the background voice speaks alone.

    Return None if it never does, or if the hypothesis has words but no times for them.
    """
    middles = sorted(
        (word.start_ms + (word.end_ms or word.start_ms)) / 2
        for word in hypothesis.words()
        if word.start_ms is not None and any(map(str.isalnum, word.text))
    )
    spans = [
        (each.start_ms + _MARGIN_MS, each.end_ms - _MARGIN_MS)
        for each in labels
        if each.label == "secondary" and each.end_ms - each.start_ms > 2 * _MARGIN_MS
    ]
    if not spans or (not middles and any(map(str.isalnum, hypothesis.text))):
        return None
    words = sum(bisect_right(middles, end) - bisect_right(middles, start) for start, end in spans)
    return LeakedWords(words, sum(end - start for start, end in spans))
