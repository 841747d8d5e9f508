"""Scoring one transcript."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Unpack

from csbench.api.scoring_options import ScoringOptions, scoring_settings
from csbench.records import Transcript
from csbench.scoring.scorer import Scorer
from csbench.scoring.scores import Scores
from csbench.text.languages import language_codes

Scorable = str | Transcript | os.PathLike[str]


def score(
    reference: Scorable,
    hypothesis: Scorable,
    *,
    languages: str | Sequence[str] = (),
    **options: Unpack[ScoringOptions],
) -> Scores:
    """Score two texts or `Transcript`s, or two `Path`s to files or folders.

    Pool the results of several calls with `+`; never average their rates.

    >>> score("a las tres", "A las 3.", languages=["es", "en"]).wer.errors
    0
    """
    if isinstance(reference, os.PathLike) and isinstance(hypothesis, os.PathLike):
        from csbench.api.compare import compare

        summary = compare(reference, hypothesis, languages=languages, **options)
        return summary.systems[0].scores or Scores()
    if options.keys() <= {"normalizer"} and isinstance(
        name := options.get("normalizer"), str | None
    ):
        scorer = _usual_scorer(name)
    else:
        scorer = Scorer(scoring_settings(options))
    said, heard = as_transcript(reference), as_transcript(hypothesis)
    return scorer.score(said, heard, language_codes(languages))[0]


def as_transcript(given: object) -> Transcript:
    if isinstance(given, str):
        return Transcript(given)
    if isinstance(given, Transcript):
        return given
    kind = type(given).__name__
    raise TypeError(f"expected two texts, two Transcripts or two Paths, not a {kind}")


@lru_cache(maxsize=16)
def _usual_scorer(normalizer: str | None) -> Scorer:
    """Checking the options takes longer than scoring a sentence."""
    return Scorer(scoring_settings({"normalizer": normalizer}))
