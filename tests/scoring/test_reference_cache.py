"""What is kept from one trial for the next never changes a score."""

import random

import pytest

from csbench.records import Segment, Transcript
from csbench.scoring.scorer import Scorer
from csbench.scoring.settings import ScoringSettings
from csbench.text.alignment import Alignment, find_edits

WORDS = ["I", "ışık", "it", "don't", "do", "not", "25", "three", "会议", "明天", "**hola**"]
LANGUAGES = [(), ("en", "zh"), ("zh", "en"), ("tr", "en"), ("en", "es")]
SCORERS = [
    Scorer(ScoringSettings(("spoken", "basic"))),
    Scorer(ScoringSettings(("basic",))),
    Scorer(ScoringSettings(("basic",), matrix_language="en")),
]


def transcript(chance, words):
    if chance.random() < 0.5:
        return Transcript(" ".join(words))
    labels = ((chance.choice(["en", "zh"]), chance.choice("AB")) for _ in words)
    return Transcript.of(tuple(Segment(word, None, None, *next(labels)) for word in words))


def test_a_score_does_not_depend_on_what_was_scored_before():
    chance, trials = random.Random(0), []
    for _ in range(20):
        words = chance.choices(WORDS, k=chance.randint(0, 10))
        trial = [SCORERS[0], transcript(chance, words), None, ("en", "zh")]
        for _ in range(30):  # one thing changes at a time
            heard = transcript(chance, chance.choices(WORDS, k=len(words)))
            changed = [chance.choice(SCORERS), transcript(chance, words), heard]
            at = chance.randrange(4)
            trial[at] = [*changed, chance.choice(LANGUAGES)][at]
            trials.append(tuple(trial))

    in_a_row = [Scorer.score(*trial)[0] for trial in trials]
    for at in chance.sample(range(len(trials)), len(trials)):
        assert Scorer.score(*trials[at])[0] == in_a_row[at]


@pytest.mark.parametrize("scorer", SCORERS)
def test_a_caller_may_change_the_alignment_it_was_given(scorer):
    trial = Transcript("the 会议 is 明天"), Transcript("a 会议 is 明天"), ("en", "zh")
    scores, alignment = scorer.score(*trial)
    alignment.said.clear()
    assert scorer.score(*trial)[0] == scores


def test_a_list_of_segments_may_be_changed_between_scores():
    segments = [Segment("a", speaker="A"), Segment("b", speaker="A")]
    trial = Transcript("a b", segments), Transcript("a b", tuple(segments)), ()
    assert SCORERS[1].score(*trial)[0].speaker_error.count == 0
    segments[1] = Segment("b", speaker="B")
    assert SCORERS[1].score(*trial)[0].speaker_error.count == 1


def test_partners_are_the_tokens_that_are_neither_deleted_nor_inserted():
    chance = random.Random(1)
    for _ in range(500):
        said, heard = (chance.choices("abc", k=chance.randint(0, 8)) for _ in range(2))
        edits = find_edits(said, heard)
        deleted = {at for kind, at, _ in edits if kind == "delete"}
        inserted = {at for kind, _, at in edits if kind == "insert"}
        kept = (at for at in range(len(heard)) if at not in inserted)
        expected = [None if at in deleted else next(kept) for at in range(len(said))]
        assert Alignment(said, heard, edits).partners == expected
