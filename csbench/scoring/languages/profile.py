"""How much a dataset switches language. It describes the references, not any provider."""

from collections import Counter, defaultdict
from itertools import pairwise

from csbench.records import Json
from csbench.scoring.annotations import Annotations
from csbench.scoring.counts import Addable, divided
from csbench.scoring.languages.tags import NEUTRAL


class LanguageProfile(Addable, frozen=True):
    """The counts behind the code-mixing, multilingual and integration indices."""

    words: dict[str, int]
    neutral_words: int
    switch_points: int
    adjacent_pairs: int
    utterances: int
    cmi_sum: float

    @property
    def cmi(self) -> float | None:
        """The code-mixing index of Das and Gambäck (2014), from 0 to 100: the utterances' mean."""
        return divided(self.cmi_sum, self.utterances)

    @property
    def m_index(self) -> float:
        """0 for one language, and 1 for languages in equal shares."""
        if len(self.words) < 2:
            return 0
        total = sum(self.words.values())
        concentration = sum((count / total) ** 2 for count in self.words.values())
        return (1 - concentration) / ((len(self.words) - 1) * concentration)

    @property
    def i_index(self) -> float | None:
        """The chance that a word is in another language than the one before it."""
        return divided(self.switch_points, self.adjacent_pairs)

    def as_json(self) -> Json:
        return {
            "words": self.words,
            "neutralWords": self.neutral_words,
            "switchPoints": self.switch_points,
            "cmi": self.cmi,
            "mIndex": self.m_index,
            "iIndex": self.i_index,
        }


def language_profile(tags: list[str | None], annotations: Annotations) -> LanguageProfile:
    """Profile a reference from each token's language. Each segment is one utterance."""
    sequence = [tag for tag in tags if tag and tag not in NEUTRAL]
    utterances = defaultdict[int, Counter[str]](Counter)
    for tag, segment in zip(tags, annotations.segments, strict=True):
        if tag and tag not in NEUTRAL:
            utterances[id(segment)][tag] += 1
    return LanguageProfile(
        dict(Counter(sequence)),
        len(tags) - len(sequence),
        sum(a != b for a, b in pairwise(sequence)),
        max(len(sequence) - 1, 0),
        len(utterances),
        sum(100 * (1 - max(own.values()) / own.total()) for own in utterances.values()),
    )
