"""Metrics of a provider's own language tags: language ID, and switch detection."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

import msgspec

from csbench.records import Json
from csbench.scoring.annotations import Annotations
from csbench.scoring.counts import Detection, Share
from csbench.scoring.languages.tags import NEUTRAL, LanguageView

Switch = tuple[str, int]
"""The language switched to, and how many of the reference's tagged words come before it."""


class LanguageId(Share, frozen=True):
    confusion: dict[str, dict[str, int]] = msgspec.field(default_factory=dict)
    """Words by the reference's language, then by the provider's."""
    from_word_tags: int = 0
    from_segment_tags: int = 0

    @property
    def level(self) -> str:
        if self.from_word_tags and self.from_segment_tags:
            return "word and segment"
        return "segment" if self.from_segment_tags else "word"

    def as_json(self) -> Json:
        return super().as_json() | {"level": self.level}


def language_id(view: LanguageView, heard: Annotations) -> LanguageId:
    """Count the aligned words, right or misheard, that have the reference's language tag.

    A word that the provider left untagged is wrong.
    """
    confusion = defaultdict[str, Counter[str]](Counter)
    levels = Counter[bool]()
    for at, partner in view.alignment.pairs:
        if language := view.tagged.get(at):
            word, tag = heard.words[partner], heard.languages[partner]
            confusion[language][tag or "untagged"] += 1
            levels[bool(word and word.language)] += tag is not None
    return LanguageId(
        sum(row[language] for language, row in confusion.items()),
        sum(row.total() for row in confusion.values()),
        {language: dict(row) for language, row in confusion.items()},
        levels[True],
        levels[False],
    )


def switch_detection(view: LanguageView, heard: Annotations, tolerance: int) -> Detection:
    """Count the reference's switches at which the provider's tags change too.

    A hit is a switch into the same language, within `tolerance` words. Each is used once.
    """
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
    """Yield the provider's tags, less those on words whose language the reference doesn't give."""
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
