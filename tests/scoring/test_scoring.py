import unicodedata

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

import csbench
from csbench.text.basic import Basic
from tests.support.paths import shared_rows

CASES = [row for row in shared_rows("scoring-cases.jsonl") if "normalizer" in row]
sentences = st.lists(st.sampled_from(["a", "b", "sí", "niño", "the", "我"]), max_size=90).map(
    " ".join
)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_faults_reported_in_other_scorers(case):
    options = {"normalizer": case["normalizer"], "languages": case["languages"]}
    counts = getattr(
        csbench.score(case["reference"], case["hypothesis"], **options), case["metric"]
    )
    assert counts.errors > 0 if case["errors"] == "some" else counts.errors == case["errors"]
    assert counts.reference_length == case.get("referenceLength", counts.reference_length)


@given(sentences, sentences)
def test_counts_equal_jiwers(reference, hypothesis):
    ours = csbench.score(reference, hypothesis, normalizer="none")
    words = jiwer.process_words(reference, hypothesis)
    characters = jiwer.process_characters(reference, hypothesis)
    for kind in ("substitutions", "deletions", "insertions"):
        assert getattr(ours.wer, kind) == getattr(words, kind)
    assert (
        ours.cer.errors == characters.substitutions + characters.deletions + characters.insertions
    )


def test_counts_add_and_rates_follow():
    pooled = csbench.score("a b c", "a b c").wer + csbench.score("a", "x y z").wer
    assert (pooled.errors, pooled.reference_length, pooled.rate) == (3, 4, 0.75)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Let’s go—NOW, ¿sí?", "let's go now sí"),
        ("don´t, don`t, donʼt", "don't don't don't"),
        ("She said ‘it’s fine’, and 'no'.", "she said it's fine and no"),
        ("the dogs' bowls ' 'em", "the dogs' bowls 'em"),
        ("ＡＢＣ ﬁn soft\u00adly zero\u200bwidth \u200fשלום", "abc fin softly zero width שלום"),
        ("ｶﾞｲﾄﾞとコーヒー。", "ガ イ ド と コ ー ヒ ー"),
        ("안녕 하세요", "안녕 하세요"),
        ("50% of $3, 10² & 1½", "50% of $3 10² & 1½"),
        ("Maße ΟΔΟΣ İstanbul", "maße οδος istanbul"),
    ],
)
def test_basic_tokens(text, tokens):
    assert Basic().tokens(text, ()) == tokens.split()


@given(st.text(st.characters(max_codepoint=0x30FF, categories=["L", "M", "N", "P", "Zs"])))
def test_unicode_forms_agree(text):
    forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD")]
    assert Basic().tokens(forms[0], ()) == Basic().tokens(forms[1], ()) == Basic().tokens(text, ())


def test_spacing_around_han_costs_no_characters():
    cer = csbench.score("我的 account 被 锁", "我的account被锁", normalizer="basic").cer
    assert (cer.errors, cer.reference_length) == (0, 11)


def test_turkish_and_english_capitals_in_one_clip():
    def errors(reference, hypothesis):
        return csbench.score(
            reference, hypothesis, normalizer="basic", languages="tr,en"
        ).wer.errors

    assert errors("I like IŞIK", "i like ışık") == 0
    assert errors("sık", "sik") == 1


def test_punctuation_is_configurable_and_is_in_the_signature():
    assert Basic(",]").tokens("Well-known, [yes].", ()) == ["well-known", "[yes", "."]
    assert Basic("").tokens("Yes, sir", ()) == ["yes,", "sir"]
    assert len({Basic(marks).signature(()) for marks in (None, "", ",")}) == 3
