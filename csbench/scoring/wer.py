"""Word error rate."""

from rapidfuzz.distance import Levenshtein

from csbench.scoring.counts import ErrorRate


class WordErrors(ErrorRate, frozen=True):
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0


def word_errors(reference: list[str], hypothesis: list[str]) -> WordErrors:
    """The fewest edits between the two, split into kinds as jiwer splits them."""
    if reference == hypothesis:
        return WordErrors(0, len(reference))
    kinds = [edit[0] for edit in Levenshtein.editops(reference, hypothesis).as_list()]
    return WordErrors(
        len(kinds),
        len(reference),
        kinds.count("replace"),
        kinds.count("delete"),
        kinds.count("insert"),
    )
