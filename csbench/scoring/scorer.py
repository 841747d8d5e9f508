"""Every metric, for one reference and one transcript."""

from functools import cache, lru_cache
from typing import Any

from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from csbench.records import Json, Transcript
from csbench.scoring import language_errors
from csbench.scoring.annotations import Annotations, Tokenize
from csbench.scoring.cer import character_errors
from csbench.scoring.counts import ErrorRate
from csbench.scoring.cpwer import cp_word_errors
from csbench.scoring.der import diarization_errors, speaker_turns
from csbench.scoring.language_id import language_id
from csbench.scoring.language_tags import (
    LanguageView,
    Spans,
    languages_of,
    native_language,
    token_languages,
)
from csbench.scoring.leak import leaked_words
from csbench.scoring.lost_spans import lost_spans
from csbench.scoring.marks import has_marks, marks_as_tags
from csbench.scoring.numbers import numbers_right
from csbench.scoring.profile import language_profile
from csbench.scoring.scores import NO_REFERENCE, Scores, not_available
from csbench.scoring.settings import ScoringSettings
from csbench.scoring.silence import invented_words
from csbench.scoring.speaker_error import speaker_errors
from csbench.scoring.switch_detection import switch_detection
from csbench.scoring.terms import Terms
from csbench.scoring.timestamps import timestamp_errors
from csbench.scoring.wer import word_errors
from csbench.text.alignment import Alignment, find_edits
from csbench.text.normalizer import Languages, Normalizer
from csbench.text.registry import load_normalizer
from csbench.text.scripts import script_tagger
from csbench.text.spoken.numbers_in_text import number_spans

_NOTHING = Transcript("")
Found = dict[str, Any]
"""Fields of `Scores`."""


class Scorer:
    def __init__(self, settings: ScoringSettings) -> None:
        self.settings = settings
        self._normalizers = {
            name: load_normalizer(name, settings.text) for name in settings.normalizers
        }
        self._main, *_ = self._normalizers.values()
        self._others = list(self._normalizers.items())[1:]

    def signed(self, languages: Languages) -> ScoringSettings:
        """The settings, with the normalisers' signatures for a dataset in these languages."""
        signatures = tuple(each.signature(languages) for each in self._normalizers.values())
        return replace(self.settings, normalizer_signatures=signatures)

    def explain(
        self, reference: Transcript | None, hypothesis: Transcript | None, languages: Languages
    ) -> tuple[Scores | None, Json]:
        """The scores, and the JSON that shows them with the very tokens that were counted."""
        if reference is None:
            return None, {"wer": not_available(NO_REFERENCE), "cer": not_available(NO_REFERENCE)}
        scores, alignment = self.score(reference, hypothesis, languages)
        texts = {"reference": " ".join(alignment.said), "hypothesis": " ".join(alignment.heard)}
        signature = self.signed(languages_of(reference, languages)).signature
        return scores, {"signature": signature, **scores.as_json(), "normalized": texts}

    def score(
        self, reference: Transcript, hypothesis: Transcript | None, languages: Languages
    ) -> tuple[Scores, Alignment]:
        """A hypothesis of None is a failed trial, scored as if nothing had been heard."""
        answered, hypothesis = hypothesis is not None, hypothesis or _NOTHING
        blank = not hypothesis.text and not hypothesis.turns
        found: Found = {"blank": 1} if blank else {}
        if reference.labels and answered:
            found["leak"] = leaked_words(reference.labels, hypothesis)
        if reference.segments or reference.turns or hypothesis.turns:
            languages = languages_of(reference, languages)
            said_turns, heard_turns = speaker_turns(reference), speaker_turns(hypothesis)
            if (said_turns or (heard_turns and not reference.text)) and (heard_turns or blank):
                found["der"] = diarization_errors(said_turns, heard_turns, self.settings.collar)
            if reference.is_wordless or hypothesis.is_wordless:
                return Scores(**found), Alignment([], [], [])
        reference, matrix = self._without_marks(reference, languages)

        main = self._main
        said, heard = main.pair(reference.text, hypothesis.text, languages)
        edits = find_edits(said, heard)
        alignment = Alignment(said, heard, edits)
        wer = word_errors(edits, len(said))
        cer = character_errors(main.join(said), main.join(heard), alignment)
        if self._others:
            found["wer_by_normalizer"] = self._side_by_side(wer, reference, hypothesis, languages)
        if not said and answered:
            found["silence"] = invented_words(heard)
        if self.settings.terms:
            found["terms"] = _terms(self.settings.terms, main, languages).count(alignment)
        numbers: tuple[Spans, Spans] = (), ()
        if said_numbers := number_spans(said, languages):
            numbers = said_numbers, number_spans(heard, languages)
            found["numbers"] = numbers_right(alignment, *numbers)

        if reference.segments or (len(languages) > 1 and script_tagger(languages)):
            tokenize = _tokenizer(main, languages)
            sides = Annotations(reference, said, tokenize), Annotations(hypothesis, heard, tokenize)
            found |= _speaker_metrics(alignment, *sides)
            view = LanguageView(alignment, token_languages(sides[0], languages), *numbers)
            if view.tagged:
                found |= self._language_metrics(view, *sides, languages, matrix)
        return Scores(wer, cer, **found), alignment

    def align(
        self, reference: Transcript, hypothesis: Transcript, languages: Languages
    ) -> tuple[LanguageView, Annotations, Annotations]:
        """The alignment that `score` counts, with both sides' annotations, and no metric."""
        languages = languages_of(reference, languages)
        reference, _ = self._without_marks(reference, languages)
        said, heard = self._main.pair(reference.text, hypothesis.text, languages)
        tokenize = _tokenizer(self._main, languages)
        sides = Annotations(reference, said, tokenize), Annotations(hypothesis, heard, tokenize)
        tags = token_languages(sides[0], languages)
        numbers = number_spans(said, languages) if tags else ()
        alignment = Alignment(said, heard, find_edits(said, heard))
        return LanguageView(alignment, tags, numbers, ()), *sides

    def _without_marks(
        self, reference: Transcript, languages: Languages
    ) -> tuple[Transcript, str | None]:
        """The reference with tags for its inline marks, and the matrix language if it is known."""
        matrix = self.settings.matrix_language
        if has_marks(reference.text):
            matrix = matrix or native_language(languages) or next(iter(languages), "matrix")
            embedded = next((code for code in languages if code != matrix), "embedded")
            reference = marks_as_tags(reference, matrix, embedded)
        return reference, matrix

    def _side_by_side(
        self, wer: ErrorRate, reference: Transcript, hypothesis: Transcript, languages: Languages
    ) -> dict[str, ErrorRate]:
        rates = {self.settings.normalizers[0]: ErrorRate(wer.errors, wer.reference_length)}
        for name, normalizer in self._others:
            said, heard = normalizer.pair(reference.text, hypothesis.text, languages)
            rates[name] = ErrorRate(Levenshtein.distance(said, heard), len(said))
        return rates

    def _language_metrics(
        self,
        view: LanguageView,
        reference: Annotations,
        hypothesis: Annotations,
        languages: Languages,
        matrix: str | None,
    ) -> Found:
        by_script = None if reference.has_languages else native_language(languages)
        matrix = matrix or by_script or view.matrix(languages)
        found: Found = {
            "wer_by_language": language_errors.errors_by_language(view),
            "pier": language_errors.point_of_interest_errors(view, matrix),
        }
        found["near_switch"], found["away_from_switch"] = language_errors.errors_around_switches(
            view
        )
        found["lost_spans"], found["lost"] = lost_spans(view, matrix, reference, self._main.join)
        if hypothesis.has_languages or not hypothesis.tokens:
            found["language_id"] = language_id(view, hypothesis)
            tolerance = self.settings.switch_tolerance
            found["switch_detection"] = switch_detection(view, hypothesis, tolerance)

        # The profile is the dataset's own, so it counts words as they are written.
        tokenize = _tokenizer(load_normalizer("basic", self.settings.text), languages)
        written = Annotations(reference.transcript, tokenize(reference.transcript.text), tokenize)
        found["profile"] = language_profile(token_languages(written, languages), written)
        return found


def _speaker_metrics(
    alignment: Alignment, reference: Annotations, hypothesis: Annotations
) -> Found:
    found: Found = {}
    if reference.has_speakers and (hypothesis.has_speakers or not hypothesis.tokens):
        found["cp_wer"] = cp_word_errors(reference, hypothesis)
        found["speaker_error"] = speaker_errors(alignment, reference, hypothesis)
    if reference.has_word_times and hypothesis.has_word_times:
        found["timestamp_error"] = timestamp_errors(alignment, reference, hypothesis)
    return found


@cache
def _tokenizer(normalizer: Normalizer, languages: Languages) -> Tokenize:
    """Annotated words are tokenised one by one, and most of them repeat."""
    remembered = lru_cache(maxsize=50_000)(lambda word: normalizer.tokens(word, languages))
    return lambda text: remembered(text) if len(text) < 30 else normalizer.tokens(text, languages)


@lru_cache(maxsize=64)
def _terms(terms: tuple[str, ...], normalizer: Normalizer, languages: Languages) -> Terms:
    return Terms(terms, _tokenizer(normalizer, languages))
