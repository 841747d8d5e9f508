"""Whether a provider's language tags change where the reference's do."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise

from csbench.scoring.annotations import Annotations
from csbench.scoring.counts import Detection
from csbench.scoring.language_tags import NEUTRAL, LanguageView

Switch = tuple[str, int]
"""The language switched to, and how many of the reference's tagged words come before it."""


def switch_detection(view: LanguageView, heard: Annotations, tolerance: int) -> Detection:
    """A hit is a switch into the same language, within `tolerance` words. Each is used once."""
    said = _switches(zip(view.tagged.values(), range(len(view.tagged)), strict=True))
    claimed = _switches(_heard_tags(view, heard))
    hits = left = 0
    for language, place in said:
        left = bisect_left(claimed, (language, place - tolerance), left)
        if left < len(claimed) and claimed[left] <= (language, place + tolerance):
            hits, left = hits + 1, left + 1
    return Detection(hits, len(said), len(claimed))


def _switches(tags: Iterable[Switch]) -> list[Switch]:
    return sorted(after for before, after in pairwise(tags) if before[0] != after[0])


def _heard_tags(view: LanguageView, heard: Annotations) -> Iterable[Switch]:
    """The provider's tags, less those on words whose language the reference doesn't give."""
    positions = list(view.tagged)
    said_at = {partner: at for at, partner in view.alignment.pairs}
    inserted = {partner: at for kind, at, partner in view.alignment.edits if kind == "insert"}
    for partner, tag in enumerate(heard.languages):
        if partner in inserted:
            at = inserted[partner]
            judged = partner not in view.heard_numbers and (
                at in view.tagged or at - 1 in view.tagged
            )
        else:
            at = said_at[partner]
            judged = at in view.tagged
        if judged and tag and tag not in NEUTRAL:
            yield tag, bisect_left(positions, at)
