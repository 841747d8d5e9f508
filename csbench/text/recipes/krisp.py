"""`krisp`: the recipe of Krisp's Voice Isolation benchmark.

It splits codes and digit groups, has NeMo read the rest aloud, and then applies jiwer's transforms.
"""

import re
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

from csbench.errors import missing_extra
from csbench.text.normalizer import Languages, Normalizer
from csbench.text.recipes.nemo.grammar import NEMO_VERSION, grammar_folder

_UNITS = (
    "dollar|pound|euro|percent|mile|day|month|hour|minute|night|year|week|point|gigabyte|megabit"
)
# Each match is spelled out, a character at a time. The order is the recipe's.
_SPELLED_OUT = tuple(
    map(
        re.compile,
        (
            # An identifier or a postcode: CLM-44820, CLM 44820, B13 9AX.
            r"\b[A-Z]{1,4}(?:-?\d+| \d{3,})(?: ?\d[A-Z]{2})?[A-Z]{0,2}\b",
            # A code that starts with digits, such as 88213A, but not 1940s.
            r"\b\d{4,}-?(?![sS])[A-Za-z]\b",
            # Four digits that are no year, sum of money or quantity.
            rf"(?<![$£€,])\b(?P<year>\d{{4}})\b(?!\s+(?:{_UNITS}))",
        ),
    )
)
_DIGIT_GROUPS = re.compile(r"\b\d{1,16}(?:\s+\d{1,16})+\b")
_DIGIT = re.compile(r"\d")
_SURROGATE_OR_NUL = re.compile("[\0\ud800-\udfff]")
_PUNCTUATION = re.compile(r"[^\w\s]")
_FILLERS = re.compile(r"\b(?:um|uh|umm|uhh|hmm|mm|mhm|erm)\b")
_SPACES = re.compile(r"\s\s+")


class Krisp(Normalizer):
    name = "krisp"

    def __init__(self) -> None:
        if not (find_spec("nemo_text_processing") and find_spec("pynini")):
            raise missing_extra("the krisp normaliser", "krisp")

    def signature(self, languages: Languages) -> str:
        return f"{super().signature(languages)}+nemo:{NEMO_VERSION}"

    def tokens(self, text: str, languages: Languages) -> list[str]:
        # A grammar reads neither, and the last stage would make spaces of them.
        text = _SURROGATE_OR_NUL.sub(" ", text)
        return _words(_nemo()(split_codes(text)))


def split_codes(text: str) -> str:
    """The first stage, which makes `CLM44820`, `CLM-44820` and `CLM 44820` the same."""
    if not _DIGIT.search(text):
        return text
    for pattern in _SPELLED_OUT:
        text = pattern.sub(_spell, text)
    return _DIGIT_GROUPS.sub(_spell, text)


def _spell(found: re.Match[str]) -> str:
    if found.lastgroup == "year" and 1000 <= int(found[0]) <= 2099:
        return found[0]
    return " ".join(found[0].replace(" ", "").replace("-", ""))


def _words(text: str) -> list[str]:
    text = text.lower()
    if "'" in text:
        text = _contractions()(text)
    text = _SPACES.sub(" ", _FILLERS.sub(" ", _PUNCTUATION.sub(" ", text)))
    return [word for word in text.strip().split(" ") if word]


@cache
def _contractions() -> Callable[[str], str]:
    import jiwer

    expand: Callable[[str], str] = jiwer.ExpandCommonEnglishContractions().process_string
    return expand


@cache
def _nemo() -> Callable[[str], str]:
    from csbench.text.recipes.nemo.engine import Nemo

    return Nemo(grammar_folder()).normalize
