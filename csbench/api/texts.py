"""Scoring text that the caller already has."""

from collections.abc import Sequence

from csbench.records import Transcript
from csbench.scoring.scorer import DEFAULT_NORMALIZER, Scorer, Scores, ScoringSettings
from csbench.text.languages import language_codes
from csbench.text.registry import TextOptions


def score(
    reference: str | Transcript,
    hypothesis: str | Transcript,
    *,
    normalizer: str = DEFAULT_NORMALIZER,
    languages: str | Sequence[str] = (),
    punctuation: str | None = None,
) -> Scores:
    """Score one transcript. Pool the counts of several with `+`; never average their rates.

    >>> score("Hola, my friend.", "hola my friends", languages=["es", "en"]).wer.errors
    1
    """
    scorer = Scorer(ScoringSettings((normalizer,), TextOptions(punctuation)))
    return scorer.score(_transcript(reference), _transcript(hypothesis), language_codes(languages))


def _transcript(given: str | Transcript) -> Transcript:
    if isinstance(given, str):
        return Transcript(given)
    if isinstance(given, Transcript):
        return given
    raise TypeError(f"expected a str or a Transcript, not {type(given).__name__}")
