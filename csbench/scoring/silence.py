"""Words invented on clips in which nothing is said."""

from typing import ClassVar

from csbench.scoring.counts import Counts


class InventedWords(Counts, frozen=True):
    figure: ClassVar[str] = "wordsPerClip"
    words: int = 0
    silent_clips: int = 0
    clips_with_words: int = 0

    @property
    def ratio(self) -> tuple[float, float]:
        return self.words, self.silent_clips


def invented_words(heard: list[str]) -> InventedWords:
    return InventedWords(len(heard), 1, int(bool(heard)))
