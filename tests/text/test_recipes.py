"""`whisper` and `srb`, and finding a normaliser by name."""

import jiwer
import pytest
from whisper_normalizer import __version__ as package_version

import csbench
from csbench.errors import InputError
from csbench.text.registry import BUILT_IN, TextOptions, canonical_name, load_normalizer
from tests.support.paths import SHARED, needs_shared


def tokens(name, text, *languages):
    return load_normalizer(name, TextOptions()).tokens(text, languages)


def earnings_call(path):
    rows = [line.split("|") for line in path.read_text(encoding="utf-8").splitlines()[1:]]
    return " ".join(row[0] + row[4] for row in rows)


def test_only_built_in_names_ignore_letter_case():
    assert load_normalizer("Whisper", TextOptions()).name == canonical_name("WHISPER") == "whisper"
    assert canonical_name("Mine:Clean") == "Mine:Clean"


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match=f"'wisper': choose {', '.join(BUILT_IN)}, or name your"):
        load_normalizer("wisper", TextOptions())


@pytest.mark.parametrize(
    ("languages", "text", "expected"),
    [
        ((), "Um, Mr. Gray won't pay twenty dollars.", "mister gray will not pay $20"),
        (("en",), "The colour (laughs) of it", "the color of it"),
        (("pt",), "Um café, por favor!", "um café por favor"),
        (("es", "en"), "Son twenty, ¿no?", "son twenty no"),
        (("zh",), "你好，世界。", "你 好 世 界"),
    ],
)
def test_whisper_follows_the_clips_languages(languages, text, expected):
    assert tokens("whisper", text, *languages) == expected.split()


def test_whispers_signature_names_the_package_and_the_variants():
    signature = load_normalizer("whisper", TextOptions()).signature
    assert signature(()) == f"whisper/1+whisper-normalizer:{package_version}+english"
    assert signature(("de",)).endswith("+basic")
    assert signature(("en", "zh")).endswith("+basic,english,letters")


def test_a_text_that_breaks_whisper_normalizer_is_named():
    with pytest.raises(InputError, match="fails on the text that starts '111"):
        tokens("whisper", "1" * 5000)


@needs_shared
def test_whisper_gives_the_known_answers_on_earnings_21():
    known = {"amazon": 10_247, "google": 9_930, "microsoft": 9_786, "speechmatics": 10_130}
    folder = SHARED / "earnings21"
    for vendor, errors in known.items():
        scores = [
            csbench.score(
                earnings_call(call),
                earnings_call(folder / vendor / call.name),
                normalizer="whisper",
            ).wer
            for call in (folder / "reference").iterdir()
        ]
        assert sum(score.errors for score in scores) == errors
        assert sum(score.reference_length for score in scores) == 64_288


def test_srb_deletes_ascii_punctuation_and_nothing_else():
    assert tokens("srb", "¿Don't re-enter — it's $4.50!") == ["¿dont", "reenter", "—", "its", "450"]


def test_srb_counts_spaces_as_characters():
    scores = csbench.score("Ice - cream, now.", "icecream now", normalizer="srb")
    assert scores.cer.rate == jiwer.cer("ice cream now", "icecream now") == 1 / 13
