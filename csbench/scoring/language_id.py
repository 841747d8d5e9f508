"""Whether a provider tags each word with the language that the reference gives it."""

from collections import Counter, defaultdict

import msgspec

from csbench.records import Json
from csbench.scoring.annotations import Annotations
from csbench.scoring.counts import Share
from csbench.scoring.language_tags import LanguageView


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
    """Over aligned words, right or misheard. A word that the provider left untagged is wrong."""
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
