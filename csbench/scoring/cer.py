"""Character error rate."""

from rapidfuzz.distance import Levenshtein

from csbench.scoring.counts import ErrorRate
from csbench.text.alignment import Alignment

_LONG = 1000


def character_errors(reference: str, hypothesis: str, words: Alignment) -> ErrorRate:
    """The fewest edits between the two, over code points. A space is a character."""
    hint = _retyping(words) if len(reference) > _LONG else None
    return ErrorRate(Levenshtein.distance(reference, hypothesis, score_hint=hint), len(reference))


def _retyping(words: Alignment) -> int:
    """The cost of typing each wrong word afresh. The search need look no wider than that."""
    return sum(
        max(
            0 if kind == "insert" else len(words.said[at]),
            0 if kind == "delete" else len(words.heard[to]),
        )
        + (kind != "replace")
        for kind, at, to in words.edits
    )
