"""The share of the reference's numbers, amounts and codes that came out wholly right."""

from collections.abc import Sequence

from csbench.scoring.counts import Share
from csbench.text.alignment import Alignment


def numbers_right(
    alignment: Alignment, said: Sequence[tuple[int, int]], heard: Sequence[tuple[int, int]]
) -> Share:
    """A number is wrong if any of it is, or if it has grown: `forty` heard as `forty two`."""
    number_at = {at: span for span in heard for at in range(*span)}
    wrong = {at for kind, _, at in alignment.edits if kind != "delete"}

    def is_right(span: tuple[int, int]) -> bool:
        found = alignment.match(*span)
        return found is not None and wrong.isdisjoint(range(*number_at.get(found[0], found)))

    return Share(sum(map(is_right, said)), len(said))
