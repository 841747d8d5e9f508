"""Word error rate."""

from csbench.scoring.counts import ErrorRate
from csbench.text.alignment import Edit


class WordErrors(ErrorRate, frozen=True):
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0


def word_errors(edits: list[Edit], reference_length: int) -> WordErrors:
    kinds = [edit[0] for edit in edits]
    replaced, deleted = kinds.count("replace"), kinds.count("delete")
    return WordErrors(
        len(kinds), reference_length, replaced, deleted, len(kinds) - replaced - deleted
    )
