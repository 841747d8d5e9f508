"""Every metric, for one reference and one transcript."""

from csbench.records import Json, Record, Transcript
from csbench.scoring.cer import character_errors
from csbench.scoring.counts import ErrorRate
from csbench.scoring.wer import WordErrors, word_errors
from csbench.text.normalizer import Languages
from csbench.text.registry import TextOptions, load_normalizer
from csbench.version import __version__

DEFAULT_NORMALIZER = "basic"
NO_REFERENCE = "no reference"


class ScoringSettings(Record, frozen=True, omit_defaults=False):
    """All that decides a score, besides the two texts and their languages."""

    normalizers: tuple[str, ...] = (DEFAULT_NORMALIZER,)
    text: TextOptions = TextOptions()


class Scores(Record, frozen=True):
    wer: WordErrors
    cer: ErrorRate

    def as_json(self) -> Json:
        return {"wer": self.wer.as_json(), "cer": self.cer.as_json()}


def not_available(reason: str) -> Json:
    """What stands in JSON for a metric that can't be scored."""
    return {"status": "not_available", "reason": reason}


class Scorer:
    def __init__(self, settings: ScoringSettings) -> None:
        self.settings = settings
        self.normalizer = load_normalizer(settings.normalizers[0], settings.text)

    def signature(self, languages: Languages) -> str:
        """Two scores are comparable only if they have the same signature."""
        return f"norm:{self.normalizer.signature(languages)}|csbench:{__version__}"

    def score(self, reference: Transcript, hypothesis: Transcript, languages: Languages) -> Scores:
        return self._count(*self.normalizer.pair(reference.text, hypothesis.text, languages))

    def explain(
        self, reference: Transcript | None, hypothesis: Transcript, languages: Languages
    ) -> tuple[Scores | None, Json]:
        """The scores, and the JSON that shows them with the very tokens that were counted."""
        if reference is None:
            return None, {"wer": not_available(NO_REFERENCE), "cer": not_available(NO_REFERENCE)}
        said, heard = self.normalizer.pair(reference.text, hypothesis.text, languages)
        scores = self._count(said, heard)
        return scores, {
            "signature": self.signature(languages),
            **scores.as_json(),
            "normalized": {"reference": " ".join(said), "hypothesis": " ".join(heard)},
        }

    def _count(self, said: list[str], heard: list[str]) -> Scores:
        join = self.normalizer.join
        return Scores(word_errors(said, heard), character_errors(join(said), join(heard)))
