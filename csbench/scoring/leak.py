"""Words that a provider took from a background voice."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import ClassVar

from csbench.records import Label, Transcript
from csbench.scoring.counts import Counts

_MARGIN_MS = 250  # neither a label's edges nor a word's times are exact


class LeakedWords(Counts, frozen=True):
    figure: ClassVar[str] = "wordsPerMinute"
    words: int = 0
    milliseconds: int = 0

    @property
    def ratio(self) -> tuple[float, float]:
        return self.words, self.milliseconds / 60_000


def leaked_words(labels: Sequence[Label], hypothesis: Transcript) -> LeakedWords | None:
    """Words whose midpoint lies where the other voice speaks alone. It needs word times."""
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
