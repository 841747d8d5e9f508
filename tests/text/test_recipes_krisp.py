"""`krisp`, checked against NeMo run on each whole text."""

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csbench.errors import InputError, StorageError
from csbench.text.recipes.krisp import Krisp, split_codes
from csbench.text.recipes.nemo.grammar import grammar_folder

needs_nemo = pytest.mark.skipif(not find_spec("nemo_text_processing"), reason="needs [krisp]")

PHRASES = [
    *("Dr. Lee of St. Mary's", "the U. S. A., e.g. Austin, TX", "Henry VIII vs. Louis XIV"),
    *(
        "on March 3rd, 1999",
        "5 Jan. 2020",
        "12/25/2020",
        "the 1990s",
        "mid-2019",
        "at 3:30 p.m. EST",
    ),
    *(
        "$4.5 million",
        "$150-$200",
        "€0.99",
        "12 kg",
        "5 ft.",
        "60 km / h",
        "per kg",
        "20tb",
        "~ 53",
    ),
    *("3 1/2", "½", "2 + 2 = 4", "110", "1951/m^2", "cve19.76-cve6,779,127", "5's", "John ’ s"),
    *("call me at 555-123-4567", "card ending in 1234", "IP address is 10.0.0.12", "COVID-19"),
    *("1428 Elm Street, Springfield, IL 62704", "12 N. Main St. Then", "his / her", "AT&T", "#1"),
    *("jo.smith@mail.example.com", "https://example.com/a-b", "[HH AH0 L]", "[cross talk Mr. X]"),
    *("<unk>", "um, I won't", "café", "你好", "α", "a_b", "\\", '"', "--", "year-over-year"),
]


@pytest.fixture(scope="module")
def plain():
    from nemo_text_processing.text_normalization.normalize import Normalizer

    nemo = Normalizer(input_case="cased", lang="en", cache_dir=str(grammar_folder()))
    transform = jiwer.Compose(
        [
            jiwer.ToLowerCase(),
            jiwer.ExpandCommonEnglishContractions(),
            jiwer.SubstituteRegexes({r"[^\w\s]": " "}),
            jiwer.RemoveSpecificWords(["um", "uh", "umm", "uhh", "hmm", "mm", "mhm", "erm"]),
            jiwer.RemoveMultipleSpaces(),
            jiwer.Strip(),
            jiwer.ReduceToListOfListOfWords(),
        ]
    )
    return lambda text: transform(nemo.normalize(split_codes(text)))[0]


def tokens(text):
    return Krisp().tokens(text, ())


@pytest.mark.parametrize(
    ("written", "split"),
    [
        ("CLM-44820, CLM44820, CLM 44820", ", ".join(["C L M 4 4 8 2 0"] * 3)),
        ("B13 9AX or B139AX", "B 1 3 9 A X or B 1 3 9 A X"),
        ("64.99 USD 2 weeks", "64.99 USD 2 weeks"),
        ("88213A in the 1940s", "8 8 2 1 3 A in the 1940s"),
        ("3072 in 1964", "3 0 7 2 in 1964"),
        ("$3072 or 3072 miles", "$3072 or 3072 miles"),
        ("07 70 09 00 4 12", "0 7 7 0 0 9 0 0 4 1 2"),
    ],
)
def test_codes_and_digit_groups_are_spelled_out(written, split):
    assert split_codes(written) == split


@needs_nemo
def test_the_published_examples():
    assert " ".join(tokens("Reference NG-228, call 0800 123 4567")) == (
        "reference n g two two eight call zero eight zero zero one two three four five six seven"
    )
    claim = (
        "Claim CLM 44820, account 4471-B, postcode B13 9AX: £20,000 since 1964, 3/4 repaid at 4.3%"
    )
    assert " ".join(tokens(claim)) == (
        "claim c l m four four eight two zero account four four seven one b postcode b one three "
        "nine a x twenty thousand pounds since nineteen sixty four three quarters repaid at four "
        "point three percent"
    )


@needs_nemo
def test_each_kind_of_token_comes_out_as_from_nemo(plain):
    for text in ["", " ", *PHRASES, *(f"We said {phrase}, and left." for phrase in PHRASES)]:
        assert tokens(text) == plain(text), text


@needs_nemo
@given(
    st.lists(
        st.tuples(st.sampled_from(PHRASES), st.sampled_from([" ", " ", ", ", ". ", "-", "\n", ""])),
        max_size=4,
    )
)
def test_so_does_any_run_of_them(plain, parts):
    text = "".join(phrase + gap for phrase, gap in parts)
    assert tokens(text) == plain(text)


@needs_nemo
def test_a_number_late_in_a_text_loses_its_and_as_in_nemo(plain):
    late = "so " * 30 + "110"
    assert tokens(late) == plain(late) == ["so"] * 30 + ["one", "hundred", "ten"]
    assert tokens("so 110") == ["so", "one", "hundred", "and", "ten"]


@needs_nemo
def test_a_text_too_long_for_nemo_is_normalised():
    assert tokens("It cost $5. " * 20_000) == ["it", "cost", "five", "dollars"] * 20_000


@needs_nemo
def test_characters_that_a_grammar_cannot_read_are_spaces():
    assert tokens("5\0a \ud800 6") == ["five", "a", "six"]


@needs_nemo
def test_a_damaged_grammar_names_the_fix(tmp_path):
    from csbench.text.recipes.nemo.engine import Nemo

    folder = shutil.copytree(grammar_folder(), tmp_path / "grammar")
    (folder / "tagger.fst").write_bytes(b"")
    with pytest.raises(StorageError, match="damaged: delete that folder"):
        Nemo(folder).normalize("1,000,000")


@needs_nemo
def test_an_unusable_cache_folder_names_the_fix(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(StorageError, match="set XDG_CACHE_HOME"):
        grammar_folder()


@needs_nemo
def test_a_signature_loads_no_grammar():
    script = (
        "import sys; from csbench.text.registry import TextOptions, load_normalizer;"
        "print(load_normalizer('krisp', TextOptions()).signature(()), 'pynini' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output == "krisp/1+nemo:1.2.0 False\n"


def test_a_missing_extra_is_reported_at_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "pynini", None)
    with pytest.raises(InputError, match=re.escape("pip install '.[krisp]'")):
        Krisp()
