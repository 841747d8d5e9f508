"""A number as it is written."""

import re
import unicodedata
from typing import NamedTuple

HAS_NUMERAL = re.compile(r"[\d¼-¾⅐-⅞]")

_SIGNS = dict(zip("٫٬٪−–‑⁄’µ", ".,%---/'μ", strict=True))
_FOREIGN = re.compile(rf"[^\x00-\x7f](?<=[\d¼-¾⅐-⅞％＄￥￡：．／＋－℃℉{''.join(_SIGNS)}])")


class Numeral(NamedTuple):
    """A figure, with what belongs to it in lower case."""

    figure: str
    is_code: bool = False
    is_year: bool = False
    """Before `年`, where it is said digit by digit."""
    time: tuple[int, str, str | None] | None = None
    article: str = ""
    prefix: str = ""
    is_negative: bool = False
    currency: str = ""
    ordinal: str = ""
    """A mark such as `th`. A full stop is one only perhaps."""
    scale: str = ""
    unit: str = ""
    unit_as_written: str = ""
    month: tuple[str, int, bool] | None = None
    """As it is written, its number, and whether it comes before the day."""
    opens_range: bool = False
    """Whether a second amount follows, which may take the unit for both."""
    has_dash: bool = False

    @property
    def is_small_integer(self) -> bool:
        return self.figure.isdecimal() and len(self.figure) <= 9


def plain_digits(text: str) -> str:
    """The text with ASCII digits and signs, and `1½` as `1 1/2`."""

    def plain(match: re.Match[str]) -> str:
        character = match[0]
        if character.isdecimal():
            return str(int(character))
        if unicodedata.category(character) == "No":
            return " " + unicodedata.normalize("NFKC", character).replace("⁄", "/")
        return _SIGNS.get(character) or unicodedata.normalize("NFKC", character)

    return _FOREIGN.sub(plain, text)


def script(text: str) -> str:
    """A name for the script of the first letter, such as `LATIN` or `CJK`, if there is one."""
    names = (unicodedata.name(character, "") for character in text if character.isalpha())
    return next(names, "").partition(" ")[0]
