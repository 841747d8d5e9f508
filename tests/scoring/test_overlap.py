"""Channels that talk over each other, ignored stretches, and the stretches that DER keeps to."""

from itertools import combinations
from random import Random

import pytest
from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from csbench.records import Segment, Transcript, Word
from csbench.scoring.scorer import Scorer
from csbench.scoring.scores import Scores
from csbench.scoring.settings import ScoringSettings

SCORER = Scorer(ScoringSettings(normalizers=("spoken", "basic")))


def turn(text: str, start: int, channel: str | None = None) -> Segment:
    """Return a segment that starts at a whole second, with a word in each second."""
    words = tuple(Word(w, at * 1000, at * 1000 + 1000) for at, w in enumerate(text.split(), start))
    return Segment(text, start * 1000, words[-1].end_ms, None, channel or "S", words, channel)


def of(*segments: Segment) -> Transcript:
    return Transcript.of(segments)


def scored(said: Transcript, heard: Transcript | None) -> Scores:
    """Return the scores, having checked that the alignment that is shown is the one counted."""
    scores, alignment = SCORER.score(said, heard, ("en",))
    view, _, labels = SCORER.align(said, heard or Transcript(""), ("en",))
    assert view.alignment.columns() == alignment.columns()
    assert (alignment.said, labels.tokens) == (said.text.split(), alignment.heard)
    assert sum(one != other for one, other in alignment.columns()) == scores.wer.errors
    return scores


CALL = of(turn("the parcel came with a dent", 0, "A"), turn("oh dear", 2, "B"), turn("so", 7, "A"))


@pytest.mark.parametrize("names", ["AB", "ab", "01", "21"])
def test_overlapping_talk_is_no_error_whatever_the_channels_are_called(names: str) -> None:
    a, b = names
    heard = of(
        turn("the parcel came", 0, a), turn("oh dear", 2, b), turn("with a dent", 3, a),
        turn("so", 7, a),
    )  # fmt: skip
    scores = scored(CALL, heard)
    rates = scores.wer, scores.cer, scores.cp_wer, scores.der, scores.wer_by_normalizer["basic"]
    assert [rate.errors for rate in rates] == [0] * 5
    assert (scores.speaker_error.count, scores.timestamp_error.total_ms) == (0, 0)


def test_a_word_on_the_wrong_channel_is_deleted_and_inserted() -> None:
    heard = of(
        turn("the parcel came with a dent oh", 0, "A"), turn("dear", 3, "B"), turn("so", 7, "A")
    )
    scores = scored(CALL, heard)
    assert (scores.wer.deletions, scores.wer.insertions, scores.cer.errors) == (1, 1, 6)


def test_a_channel_with_no_partner_counts_in_full() -> None:
    more = of(*CALL.segments, turn("beep beep", 1, "C"))
    assert scored(CALL, more).wer.insertions == scored(more, CALL).wer.deletions == 2
    assert scored(CALL, None).wer.deletions == 9


def test_numbers_are_read_within_their_channel() -> None:
    said = of(turn("forty five", 0, "A"), turn("six", 1, "B"))
    assert scored(said, of(turn("6", 0, "B"), turn("45", 1, "A"))).wer.errors == 0


@pytest.mark.parametrize(
    ("heard", "errors"),
    [
        ("the parcel oh came dear with a dent so", 0),
        ("oh dear the parcel came with a dent so", 0),
        ("the parcel oh came deer with a dent so", 1),
        ("the parcel dear came oh with a dent so", 2),  # each side keeps its own order
        ("the parcel came with a dent so oh dear", 2),  # and so do turns that don't overlap
    ],
)
def test_a_mix_may_interleave_the_turns_that_overlap(heard: str, errors: int) -> None:
    assert scored(CALL, Transcript(heard)).wer.errors == errors


def test_a_mix_gets_the_fewest_edits_of_any_interleaving() -> None:
    random = Random(0)
    for _ in range(60):
        one, other, heard = (random.choices(["ka", "lo", "mi"], k=k) for k in (4, 3, 7))
        orders = []
        for places in combinations(range(7), 3):
            sides = iter(one), iter(other)
            orders.append([next(sides[at in places]) for at in range(7)])
        said = of(turn(" ".join(one), 0, "A"), turn(" ".join(other), 1, "B"))
        fewest = min(Levenshtein.distance(order, heard) for order in orders)
        assert scored(said, Transcript(" ".join(heard))).wer.errors == fewest


TALK = replace(of(turn("good evening", 0), turn("we begin", 6)), ignored=(Segment("", 2000, 6000),))


@pytest.mark.parametrize("timed", [True, False])
def test_words_in_an_ignored_stretch_count_for_nothing(timed: bool) -> None:
    heard = of(turn("good evening we sing good songs we begin", 0))
    scores = scored(TALK, heard if timed else Transcript(heard.text))
    assert (scores.wer.errors, scores.cer.errors, scores.wer_by_normalizer["basic"].errors) == (
        0,
        0,
        0,
    )
    assert not timed or (scores.der.errors, scores.der.reference_length) == (0, 4)
    assert scored(TALK, Transcript("oh good evening la la we begun")).wer.errors == 2


def test_a_stretch_is_ignored_only_on_its_own_channel() -> None:
    said = replace(CALL, ignored=(Segment("", 4000, 9000, channel="B"),))
    assert scored(said, of(*CALL.segments, turn("hm hm", 5, "B"))).wer.errors == 0
    assert scored(said, of(turn("the parcel came with a dent hm so", 0))).wer.errors == 2


def test_a_recording_that_is_all_ignored_is_not_silence() -> None:
    scores = scored(Transcript("", ignored=(Segment("", 0, 5000),)), Transcript("la la"))
    assert (scores.wer.errors, scores.silence) == (0, None)


def test_der_keeps_to_the_evaluated_stretches() -> None:
    said = replace(of(turn("a b c d", 2)), evaluated=(Segment("", 1000, 5000),))
    der = scored(said, of(turn("x x a b c d x x", 0))).der
    assert (der.reference_length, der.false_alarm, der.errors) == (3, 1, 1)
