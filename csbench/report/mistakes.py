"""What the errors are: the commonest of each kind, and those that are likely the reference's."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from csbench.report.tables import Block, Table
from csbench.text.alignment import Alignment

_MOST_WORDS = 12
_MOST_PLACES = 200
_CONTEXT_WORDS = 4
_KINDS = {"replace": ["Substituted", "By"], "delete": ["Deleted"], "insert": ["Inserted"]}
Dispute = tuple[int, int, tuple[str, ...]]
"""A stretch of the reference, and what was heard in its place."""


class Mistakes:
    def __init__(self) -> None:
        self.clips = 0
        self._providers: dict[str, None] = {}
        self._counts = {
            kind: defaultdict[tuple[str, ...], Counter[str]](Counter) for kind in _KINDS
        }
        self._agreed: list[tuple[float, list[str]]] = []

    def add(self, clip: str, answers: Mapping[str, Alignment]) -> None:
        """Count one clip, from the alignment of each provider that answered it."""
        self.clips += 1
        for provider, alignment in answers.items():
            self._providers[provider] = None
            for kind, at, heard_at in alignment.edits:
                said = [] if kind == "insert" else [alignment.said[at]]
                heard = [] if kind == "delete" else [alignment.heard[heard_at]]
                self._counts[kind][*said, *heard][provider] += 1
        # An empty answer is no witness.
        witnesses = [each for each in answers.values() if each.heard]
        if len(witnesses) > 1:
            said = witnesses[0].said
            doubt = min(len(each.edits) for each in witnesses) / max(len(said), 1)
            for start, end, words in sorted(set.intersection(*map(_disputes, witnesses))):
                before = said[max(start - _CONTEXT_WORDS, 0) : start]
                around = [*before, "[…]", *said[end : end + _CONTEXT_WORDS]]
                parts = said[start:end], words, around
                self._agreed.append((doubt, [clip, *map(" ".join, parts), str(len(witnesses))]))

    def commonest(self) -> Iterator[Table]:
        names = list(self._providers) if len(self._providers) > 1 else []
        for kind, header in _KINDS.items():
            ranked = sorted(self._counts[kind].items(), key=lambda each: -each[1].total())
            rows = [
                [*words, f"{counts.total():,}", *(f"{counts[name]:,}" for name in names)]
                for words, counts in ranked[:_MOST_WORDS]
            ]
            yield Table([*header, "Times", *names], rows, len(header))

    def agreements(self) -> Iterator[Block]:
        if not self._agreed:
            return
        yield (
            "Here every provider that gave any words heard the same thing, and the reference says "
            "otherwise. That usually means that the reference is wrong, so listen to these first. "
            "Models of one family also share their mistakes."
        )
        # Agreement says most in a clip that is otherwise heard well, and least about a deletion.
        ranked = [
            row for _, row in sorted(self._agreed, key=lambda each: (not each[1][2], each[0]))
        ]
        header = ["Clip", "Reference", "All heard", "Where", "Providers"]
        yield Table(header, ranked[:_MOST_PLACES], 4)
        if len(ranked) > _MOST_PLACES:
            yield f"These are the first {_MOST_PLACES} of {len(ranked):,} places."


def _disputes(alignment: Alignment) -> set[Dispute]:
    """Each unbroken run of edits."""
    runs: list[list[int]] = []
    for kind, at, heard_at in alignment.edits:
        if not runs or (runs[-1][1], runs[-1][3]) != (at, heard_at):
            runs.append([at, at, heard_at, heard_at])
        runs[-1][1] += kind != "insert"
        runs[-1][3] += kind != "delete"
    return {(start, end, tuple(alignment.heard[first:last])) for start, end, first, last in runs}
