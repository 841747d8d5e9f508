"""Stretches of embedded language of which no word was recognised."""

from collections.abc import Callable
from itertools import groupby
from typing import ClassVar, Literal

from csbench.records import Record
from csbench.scoring.annotations import Annotations
from csbench.scoring.counts import Counts
from csbench.scoring.language_tags import LanguageView
from csbench.text.alignment import Alignment


class LostSpan(Record, frozen=True):
    kind: Literal["dropped", "replaced"]
    language: str
    said: str
    heard: str
    start_ms: int | None = None


class LostSpans(Counts, frozen=True):
    is_share: ClassVar[bool] = True
    spans: int = 0
    dropped: int = 0
    replaced: int = 0

    @property
    def ratio(self) -> tuple[float, float]:
        return self.dropped + self.replaced, self.spans


def lost_spans(
    view: LanguageView, matrix: str, annotations: Annotations, join: Callable[[list[str]], str]
) -> tuple[LostSpans | None, tuple[LostSpan, ...]]:
    alignment, tagged = view.alignment, view.tagged
    spans = [list(run) for tag, run in groupby(tagged, tagged.__getitem__) if tag != matrix]
    lost = []
    for span in spans:
        if not any(alignment.match(at, at + 1) for at in span):
            first, last = span[0], span[-1]
            dropped = all(alignment.partners[at] is None for at in span)
            starts = [
                p.start_ms for p in (annotations.words[first], annotations.segments[first]) if p
            ]
            lost.append(
                LostSpan(
                    "dropped" if dropped else "replaced",
                    tagged[first],
                    join(alignment.said[first : last + 1]),
                    "" if dropped else join(_in_place_of(alignment, first, last)),
                    next((start for start in starts if start is not None), None),
                )
            )
    dropped_count = sum(span.kind == "dropped" for span in lost)
    counts = LostSpans(len(spans), dropped_count, len(lost) - dropped_count)
    return (counts if spans else None), tuple(lost)


def _in_place_of(alignment: Alignment, first: int, last: int) -> list[str]:
    """All that was heard between the nearest aligned words on either side."""
    partners = alignment.partners
    before = (partners[at] for at in range(first - 1, -1, -1))
    after = (partners[at] for at in range(last + 1, len(partners)))
    start = next((at + 1 for at in before if at is not None), 0)
    return alignment.heard[start : next((at for at in after if at is not None), None)]
