import random
from itertools import groupby

import pytest
from msgspec.structs import replace

import csbench
from csbench import Segment, Transcript
from csbench.formats.transcripts.read import read_transcripts
from tests.support.paths import SHARED, needs_shared
from tests.support.transcripts import tagged

SAID = tagged("we/en need/en la/es factura/es right/en now/en please/en")


def test_the_published_profile_vector():
    tags = ["en", "en", "hi", "hi", "und", "und", "hi", "hi", "en", "en", "en", "hi", "hi"]
    said = tagged(" ".join(f"word/{tag}" for tag in tags))
    profile = csbench.score(said, "").profile
    assert (profile.cmi, profile.m_index, profile.i_index) == pytest.approx(
        (45.4545, 0.98361, 0.3), abs=1e-4
    )
    assert (profile.words, profile.switch_points) == ({"en": 5, "hi": 6}, 3)


@pytest.mark.parametrize(
    ("heard", "pier", "lost"),
    [
        ("we need la factura right now please", 0, []),
        ("we need right now please", 2, [("dropped", "")]),
        ("we need the invoice right now please", 2, [("replaced", "the invoice")]),
        ("we need la invoice right now please", 1, []),
        ("we need oh la factura right now please", 1, []),
        ("we need la factura so right now please", 0, []),
    ],
)
def test_pier_and_lost_spans(heard, pier, lost):
    scores = csbench.score(SAID, heard, normalizer="basic")
    assert scores.pier.ratio == (pier, 2)
    assert [(span.kind, span.heard) for span in scores.lost] == lost
    assert sum(each.errors for each in scores.wer_by_language.values()) == scores.wer.errors
    assert scores.near_switch.errors + scores.away_from_switch.errors == scores.wer.errors


@pytest.mark.parametrize("normalizer", ["spoken", "basic"])
def test_a_digit_gives_no_edge(normalizer):
    said = tagged("send/en me/en the/en treinta/es y/es dos/es cajas/es by/en friday/en")
    seen = set()
    for number in ("32", "treinta y dos", "thirty two", "33", "one hundred thirty two"):
        scores = csbench.score(said, f"send me the {number} boxes by friday", normalizer=normalizer)
        parts = scores.pier, scores.near_switch, scores.lost_spans, *scores.wer_by_language.values()
        seen.add(tuple(part.ratio for part in parts))
    assert seen == {((1, 1), (1, 3), (1, 1), (0, 5), (1, 1))}


@pytest.mark.parametrize(
    ("said", "languages"),
    [
        ("明天 send the report 吧", "en,zh"),
        ("明天 <tag send the report> 吧", "zh,en"),
        ("明天**send the report**吧", "zh,en"),
        ("明天 **send the report** 吧", ""),
    ],
)
def test_scripts_and_inline_marks_stand_in_for_tags(said, languages):
    scores = csbench.score(said, "明天 send a report 吧", languages=languages)
    assert (scores.wer.errors, scores.pier.ratio) == (1, (1, 3))


def test_languages_that_share_a_script_are_never_guessed():
    assert csbench.score("we need la factura", "we need", languages="en,es").pier is None
    assert csbench.score("f**k this s**t", "f**k this s**t", normalizer="none").pier is None


def test_words_may_cover_part_of_the_text_and_a_segment_tags_the_rest():
    [segment] = tagged("the/en cat/en y/es").segments
    partial = replace(segment, text="The cat y the dog, the end")
    by_language = csbench.score(Transcript.of((partial,)), "").wer_by_language
    assert {code: each.reference_length for code, each in by_language.items()} == {"en": 2, "es": 1}
    by_language = csbench.score(
        Transcript.of((replace(partial, language="eng"),)), ""
    ).wer_by_language
    assert by_language["en"].reference_length == 6


def test_language_id_takes_word_tags_then_segment_tags_and_never_the_files():
    words = tagged("we/en-US need/eng la/english factura/spa right/en now/en please")
    found = csbench.score(SAID, words).language_id
    assert (found.level, found.confusion) == (
        "word",
        {"en": {"en": 4, "untagged": 1}, "es": {"en": 1, "es": 1}},
    )

    parts = Segment("we need", language="en"), Segment("la factura right now please", language="es")
    scores = csbench.score(SAID, Transcript.of(parts))
    assert (scores.language_id.level, scores.language_id.ratio) == ("segment", (4, 7))
    assert (scores.switch_detection.precision.rate, scores.switch_detection.recall.rate) == (1, 0.5)

    scores = csbench.score(SAID, Transcript(SAID.text, languages=("en", "es")))
    assert scores.language_id is scores.switch_detection is None


@pytest.mark.parametrize(("tolerance", "hits"), [(0, 0), (1, 1), (2, 2)])
def test_a_switch_is_found_within_the_tolerance(tolerance, hits):
    heard = tagged("we/en need/en la/en factura/es right/es now/es please/en")
    assert csbench.score(SAID, heard, switch_tolerance=tolerance).switch_detection.hits == hits


def test_numbers_must_be_wholly_right():
    said = "pay forty dollars by may then call five five five and take twenty boxes"
    for heard, right in [
        ("pay $40 by may then call 555 and take 20 boxes", 3),
        ("pay $14 by may then call 555 and take 20 boxes", 2),
        ("pay $40 by may then call 5555 and take 22 boxes", 1),
    ]:
        assert csbench.score(said, heard).numbers.ratio == (right, 3)


def test_key_terms():
    scores = csbench.score(
        "the Wi-Fi in New York beats the wifi in York",
        "the wifi in Newark beats the Wi Fi in New York",
        terms=["WiFi", "new york"],
    )
    assert (scores.terms.recall.ratio, scores.terms.precision.ratio) == ((2, 3), (2, 3))
    assert scores.terms.missed == {"new york": 1}


def test_a_failed_trial_is_no_credit_on_silence():
    [system] = csbench.compare({"a": "", "b": "", "c": ""}, {"a": "Thank you.", "b": ""}).systems
    silence = system.scores.silence
    assert (silence.words, silence.silent_clips, silence.clips_with_words) == (2, 2, 1)


@needs_shared
def test_killkan_with_its_spanish_left_out():
    said = {
        key: each.transcript
        for key, each in read_transcripts(SHARED / "killkan/ground-truth", []).items()
    }
    heard = {
        key: " ".join(w.text for w in each.words() if w.language != "es")
        for key, each in said.items()
    }
    summary = csbench.compare(said, heard, normalizer="basic", matrix_language="qu")
    scores = summary.systems[0].scores
    assert (scores.pier.rate, scores.lost_spans.rate) == (1, 1)
    assert scores.wer_by_language["es"].rate == 1
    assert scores.wer_by_language["qu"].rate < 0.03  # a few words are tagged morpheme by morpheme
    assert summary.profile.words["es"] >= scores.pier.reference_length > 30


@needs_shared
@pytest.mark.parametrize("name", ["herring1", "herring7"])
@pytest.mark.parametrize("normalizer", ["basic", "spoken"])
def test_what_is_planted_in_bangor_miami_is_exactly_what_is_found(name, normalizer):
    [document] = read_transcripts(SHARED / f"bangor-miami/{name}.cha", []).values()
    said, options = document.transcript, {"normalizer": normalizer}
    perfect = csbench.score(said, said, **options)
    assert (perfect.wer.errors, perfect.language_id.rate, perfect.switch_detection.rate) == (
        0,
        1,
        1,
    )
    embedded, matrix = sorted(("en", "es"), key=perfect.profile.words.get)
    words = list(said.words())

    def is_plain(run):
        """One countable token a word, so that the expected counts need no normaliser."""
        text = " ".join(words[at].text for at in run)
        alone = csbench.score(text, text, languages="en,es", **options)
        letters = all(words[at].text.isalpha() for at in run)
        return letters and alone.wer.reference_length == len(run) and not alone.numbers

    def is_clear(run):
        """Plain, between matrix words, and sharing no word with its surroundings."""
        wider = range(max(run[0] - 2, 0), min(run[-1] + 3, len(words)))
        around = [words[at] for at in wider if at not in run]
        distinct = {w.text.lower() for w in around}.isdisjoint(words[at].text.lower() for at in run)
        return distinct and all(word.language == matrix for word in around) and is_plain(wider)

    runs = [
        list(run)
        for tag, run in groupby(range(len(words)), lambda at: words[at].language)
        if tag == embedded
    ]
    runs = [run for run in runs if is_clear(run)][::2]
    random.Random(0).shuffle(runs)
    dropped, translated, mistagged = runs[::3], runs[1::3], runs[2::3]
    assert dropped and translated and mistagged
    changes = {at: None for run in dropped for at in run}
    changes |= {at: replace(words[at], text="zzyzx") for run in translated for at in run}
    changes |= {at: replace(words[at], language=matrix) for run in mistagged for at in run}
    kept = tuple(filter(None, (changes.get(at, word) for at, word in enumerate(words))))
    heard = Transcript.of((Segment(" ".join(word.text for word in kept), words=kept),))

    scores = csbench.score(said, heard, **options)
    assert (scores.lost_spans.dropped, scores.lost_spans.replaced) == (
        len(dropped),
        len(translated),
    )
    assert scores.pier.errors == scores.wer.errors == sum(map(len, dropped + translated))
    assert scores.wer_by_language[matrix].errors == 0
    assert scores.language_id.confusion[embedded][matrix] == sum(map(len, mistagged))
    assert scores.language_id.out_of - scores.language_id.count == sum(map(len, mistagged))
    switches = scores.switch_detection
    assert switches.in_reference - switches.hits == 2 * len(dropped + mistagged)
    assert switches.precision.rate == 1
