"""Recall and precision on the user's list of terms."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from csbench.scoring.annotations import Tokenize
from csbench.scoring.counts import Detection
from csbench.text.alignment import Alignment


class TermCounts(Detection, frozen=True):
    missed: dict[str, int] = msgspec.field(default_factory=dict)


class Terms:
    """A term is matched over whole tokens, however it is spaced: `Wi-Fi` finds `wifi`."""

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
