"""Scoring one transcript."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Unpack

from msgspec.structs import replace

from csbench.api.scoring_options import ScoringOptions, as_transcript, scoring_settings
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
    """Score one transcript against its reference, and return the counts of every metric.

    Pool the results of several calls with `+`; never average their rates.

    Args:
        reference: What was said: a text, a `Transcript`, or the `Path` of a file or a folder.
        hypothesis: What was heard. It is a `Path` if the reference is one.
        languages: Those spoken, such as `["es", "en"]` or `"es,en"`.
        **options: How to score: see `ScoringOptions`.

    >>> score("a las tres", "A las 3.", languages=["es", "en"]).wer.errors
    0
    """
    if isinstance(reference, os.PathLike) and isinstance(hypothesis, os.PathLike):
        from csbench.api.compare import compare

        summary = compare(reference, hypothesis, languages=languages, **options)
        lost = tuple(span for trial in summary.trials if trial.scores for span in trial.scores.lost)
        return replace(summary.systems[0].scores or Scores(), lost=lost, profile=summary.profile)
    if options.keys() <= {"normalizer"} and isinstance(
        name := options.get("normalizer"), str | None
    ):
        scorer = _usual_scorer(name)
    else:
        scorer = Scorer(scoring_settings(options))
    said, heard = as_transcript(reference), as_transcript(hypothesis)
    return scorer.score(said, heard, language_codes(languages))[0]


@lru_cache(maxsize=16)
def _usual_scorer(normalizer: str | None) -> Scorer:
    """Checking the options takes longer than scoring a sentence."""
    return Scorer(scoring_settings({"normalizer": normalizer}))
