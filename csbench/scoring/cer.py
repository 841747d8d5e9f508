"""Character error rate."""

from rapidfuzz.distance import Levenshtein

from csbench.scoring.counts import ErrorRate


def character_errors(reference: str, hypothesis: str) -> ErrorRate:
    """The fewest edits between the two, over code points. A space is a character."""
    # The hint starts the search in a narrow band, which long and similar texts never leave.
    hint = len(reference) // 16
    return ErrorRate(Levenshtein.distance(reference, hypothesis, score_hint=hint), len(reference))
