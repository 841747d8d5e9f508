"""What a summary holds about enhancers and perceptual quality."""

from csbench.records import Record
from csbench.scoring.statistics import Estimate
from csbench.scoring.timing import LeakedWords
from csbench.scoring.words import WordErrors


class Side(Record, frozen=True):
    """The raw audio or one enhancer's, on the trials of a `Contrast`."""

    condition: str
    wer: WordErrors
    leak: LeakedWords | None
    change: Estimate | None
    """In WER, as a fraction of the raw WER. Below zero, the enhancer helped."""


class Contrast(Record, frozen=True):
    """Raw against each enhancer, on the trials that all of them completed. None means all."""

    scenario: str | None
    mode: str | None
    provider: str | None
    trials: int
    raw: Side
    enhanced: list[Side]

    @property
    def best(self) -> Side:
        """The best of the enhancers, which may still be worse than none."""
        return min(self.enhanced, key=lambda side: side.wer.errors)


class Spread(Record, frozen=True):
    """The lowest and the highest WER of any provider, on the trials that all completed."""

    condition: str
    lowest: float
    highest: float


class FileEffect(Record, frozen=True):
    """One clip's WER before and after one enhancer, averaged over the providers."""

    audio_id: str
    condition: str
    providers: int
    raw: float
    enhanced: float

    @property
    def difference(self) -> float:
        return self.enhanced - self.raw


class Study(Record, frozen=True):
    """One condition, and the conditions that add an enhancer to it."""

    raw: str
    conditions: list[str]
    contrasts: list[Contrast]
    spreads: list[Spread]
    files: list[FileEffect]


class Sound(Record, frozen=True):
    """How one condition sounds, in one scenario or in all."""

    condition: str
    scenario: str | None
    clips: int
    segments: int
    mos: Estimate | None
    change: Estimate | None
    """Less the MOS of its twin with no enhancer, on the clips that both have."""
    stoi: float | None
    si_sdr: float | None


class Unheard(Record, frozen=True):
    audio_id: str
    condition: str
    draw: int
    message: str


class PerceptualQuality(Record, frozen=True):
    model: str
    conditions: list[Sound]
    unscored: list[Unheard]
