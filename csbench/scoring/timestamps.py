"""How far a provider's word times are from the reference's."""

from typing import ClassVar

from csbench.scoring.annotations import Annotations
from csbench.scoring.counts import Counts
from csbench.text.alignment import Alignment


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
    """At the starts and ends of the words that were heard right.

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
                inside = _goes_on(reference, at, step) or _goes_on(hypothesis, partner, step)
                if not inside and edges[0] is not None and edges[1] is not None:
                    gaps.append(abs(edges[0] - edges[1]))
    return TimestampErrors(sum(gaps), len(gaps))


def _goes_on(annotations: Annotations, at: int, step: int) -> bool:
    words = annotations.words
    return 0 <= at + step < len(words) and words[at + step] is words[at]
