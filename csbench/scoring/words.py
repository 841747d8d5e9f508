"""Metrics of the words alone: WER, CER, numbers, key terms, and words invented in silence."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

import msgspec
from rapidfuzz.distance import Levenshtein

from csbench.scoring.annotations import Tokenize
from csbench.scoring.counts import Counts, Detection, ErrorRate, Share
from csbench.text.alignment import Alignment, Edit

Spans = Sequence[tuple[int, int]]
"""Half-open ranges of tokens."""

_LONG = 1000  # characters


class WordErrors(ErrorRate, frozen=True):
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0


def word_errors(edits: list[Edit], reference_length: int) -> WordErrors:
    """Count an alignment's edits by their kind.

    >>> counts = word_errors([("replace", 0, 0), ("insert", 4, 4)], reference_length=4)
    >>> counts.rate, counts.substitutions, counts.deletions, counts.insertions
    (0.5, 1, 0, 1)
    """
    kinds = [edit[0] for edit in edits]
    replaced, deleted = kinds.count("replace"), kinds.count("delete")
    return WordErrors(
        len(kinds), reference_length, replaced, deleted, len(kinds) - replaced - deleted
    )


def character_errors(reference: str, hypothesis: str, words: Alignment) -> ErrorRate:
    """Count the fewest edits between two texts, over code points. A space is a character.

    The alignment of their `words` only speeds up the search in long texts.
    """
    hint = _retyping_cost(words) if len(reference) > _LONG else None
    return ErrorRate(Levenshtein.distance(reference, hypothesis, score_hint=hint), len(reference))


def _retyping_cost(words: Alignment) -> int:
    """Return the cost of typing each wrong word afresh, which bounds the character errors."""
    return sum(
        max(
            0 if kind == "insert" else len(words.said[at]),
            0 if kind == "delete" else len(words.heard[to]),
        )
        + (kind != "replace")
        for kind, at, to in words.edits
    )


def numbers_right(alignment: Alignment, said: Spans, heard: Spans) -> Share:
    """Count the reference's numbers, amounts and codes that came out wholly right.

    A number is wrong if any of it is, or if it has grown: `forty` heard as `forty two`.
    """
    if not alignment.edits:
        return Share(len(said), len(said))
    number_at = {at: span for span in heard for at in range(*span)}
    wrong = {at for kind, _, at in alignment.edits if kind != "delete"}
    right = 0
    for start, end in said:
        if found := alignment.match(start, end):
            right += wrong.isdisjoint(range(*number_at.get(found[0], found)))
    return Share(right, len(said))


class TermCounts(Detection, frozen=True):
    """Recall and precision on the user's list of terms."""

    missed: dict[str, int] = msgspec.field(default_factory=dict)


class Terms:
    """Finds the user's terms among whole tokens, however spaced: `Wi-Fi` finds `wifi`."""

    def __init__(self, terms: Iterable[str], tokenize: Tokenize) -> None:
        self._terms = {"".join(tokenize(term)): term for term in terms}
        self._keys = sorted(self._terms)

    def count(self, alignment: Alignment) -> TermCounts:
        said, heard = list(self._find(alignment.said)), list(self._find(alignment.heard))
        claimed = {span for span, _ in heard}
        missed = Counter(term for span, term in said if alignment.match(*span) not in claimed)
        return TermCounts(len(said) - missed.total(), len(said), len(heard), dict(missed))

    def _find(self, tokens: list[str]) -> Iterator[tuple[tuple[int, int], str]]:
        for start, text in enumerate(tokens):
            end = start + 1
            while self._begins_a_term(text):
                if text in self._terms:
                    yield (start, end), self._terms[text]
                if end == len(tokens):
                    break
                text, end = text + tokens[end], end + 1

    def _begins_a_term(self, text: str) -> bool:
        at = bisect_left(self._keys, text)
        return at < len(self._keys) and self._keys[at].startswith(text)


class InventedWords(Counts, frozen=True):
    """Words that were transcribed from clips in which nothing is said."""

    figure: ClassVar[str] = "wordsPerClip"
    words: int = 0
    silent_clips: int = 0
    clips_with_words: int = 0

    @property
    def ratio(self) -> tuple[float, float]:
        return self.words, self.silent_clips


def invented_words(heard: list[str]) -> InventedWords:
    return InventedWords(len(heard), 1, int(bool(heard)))
