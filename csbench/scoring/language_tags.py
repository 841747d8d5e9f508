"""Which language each token of a reference is in, and which of its languages is the matrix."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from csbench.records import Segment, Transcript, Word
from csbench.scoring.annotations import Annotations
from csbench.text.alignment import Alignment
from csbench.text.languages import language_code
from csbench.text.normalizer import Languages
from csbench.text.scripts import is_latin, script_tagger

MIXED = "mul"
NEUTRAL = frozenset({None, MIXED, "und", "zxx", "mis", "other"})
"""Tags that put a word in no one language."""

Spans = Sequence[tuple[int, int]]


def languages_of(reference: Transcript, given: Languages) -> Languages:
    """The given languages, then any other that the reference's tags name."""
    if not reference.segments:
        return given
    parts: list[Segment | Word] = [*reference.segments, *reference.words()]
    tags = map(language_code, filter(None, dict.fromkeys(part.language for part in parts)))
    return tuple(dict.fromkeys([*given, *(code for code in tags if code not in NEUTRAL)]))


def token_languages(annotations: Annotations, languages: Languages) -> list[str | None]:
    """The reference's own tags. Failing those, its scripts, if they tell the languages apart."""
    if annotations.has_languages:
        return annotations.languages
    tagger = script_tagger(languages)
    return list(map(tagger, annotations.tokens)) if tagger else []


def native_language(languages: Languages) -> str | None:
    """Where scripts tell the languages apart, the Latin one is taken to be the embedded one."""
    others = [code for code in languages if not is_latin(code)]
    return others[0] if len(others) == 1 and script_tagger(languages) else None


class LanguageView:
    """An alignment, seen through the reference's languages.

    Numbers have no language here, however they are written. A provider that writes `3` shows no
    language, and would otherwise gain on one that has to choose between `three` and `tres`.
    """

    def __init__(
        self,
        alignment: Alignment,
        tags: list[str | None],
        said_numbers: Spans,
        heard_numbers: Spans,
    ) -> None:
        self.alignment = alignment
        self._said_numbers = {at for span in said_numbers for at in range(*span)}
        self.heard_numbers = {at for span in heard_numbers for at in range(*span)}
        self.tags = [None if at in self._said_numbers else tag for at, tag in enumerate(tags)]
        self.tagged = {at: tag for at, tag in enumerate(self.tags) if tag and tag not in NEUTRAL}
        """The tokens that are in one language, by position."""

    def matrix(self, languages: Languages) -> str:
        """The language with the most words. The first one listed wins a tie."""
        sizes = Counter(self.tagged.values())
        return max([*languages, *sizes], key=sizes.__getitem__)

    @cached_property
    def switches(self) -> list[tuple[int, int]]:
        """The positions of the word before each change of language, and of the word after it."""
        tagged = self.tagged
        return [(a, b) for a, b in pairwise(tagged) if tagged[a] != tagged[b]]

    @cached_property
    def errors(self) -> list[int]:
        """The edits at each token. An insertion belongs to the next one, or else to the last."""
        errors = [0] * len(self.tags)
        for kind, at, heard_at in self.alignment.edits:
            beside_number = at in self._said_numbers or at - 1 in self._said_numbers
            if not (kind == "insert" and beside_number and heard_at in self.heard_numbers):
                errors[min(at, len(errors) - 1)] += 1
        return errors
