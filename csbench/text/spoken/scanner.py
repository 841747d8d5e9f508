"""Finding the numerals in a text, each with the signs and short forms that belong to it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import regex

from csbench.text.spoken import cldr
from csbench.text.spoken.language import common
from csbench.text.spoken.measures import is_unit
from csbench.text.spoken.voice import Voice

HAS_NUMERAL = re.compile(r"[\d¼-¾⅐-⅞]")

_DIGIT = re.compile("[0-9]")
_SIGNS = dict(zip("٫٬٪−–‑⁄’µ", ".,%---/'μ", strict=True))
_FOREIGN = re.compile(rf"[^\x00-\x7f](?<=[\d¼-¾⅐-⅞％＄￥￡：．／＋－℃℉{''.join(_SIGNS)}])")
_FIGURE = re.compile(
    r"""(?:
      (?P<code> \+\d{1,3}(?:[-. ]?\(\d{1,4}\))?(?:[-. ]?\d){6,14}(?!\d)
              | \(\d{2,5}\)\ ?\d{3,5}(?:[- ]\d{2,5}){0,2}(?![.,]?\d)
              | \d+(?:-\d+){2,}(?![.,]\d)
              | (?!(?:1[89]|20)\d\d-(?:1[89]|20)|\d+0-\d+00\b)\d{3,5}-\d{4}(?![.,]?\d) )
    | (?P<time> (?P<hour>[01]?\d|2[0-4]) (?::|\ ?h\ ?|\.(?=\d\d\ ?(?:[ap]\.?m\b|uhr\b)))
                (?P<minutes>[0-5]\d) (?::(?P<seconds>[0-5]\d))? (?!\d) )
    | \d+(?:/\d+){2,}
    | (?:\d{1,3}\ (?=\d\d?/\d\d?\b(?!/)))? \d+/\d+(?![.,]\d)
    | [1-9]\d{0,2}(?:\ \d{3}(?!\d)|'\d{3}(?!\d))+ (?:[.,]\d+)? (?![-/]\d)
    | (?:(?<![\w.])\.)? \d+(?:[.,]\d+)* )""",
    re.VERBOSE | re.IGNORECASE,
)
_SUFFIX = regex.compile(
    r"""(?P<gap>[ -]?) (?P<symbol>
      [abdp]\.\ ?[cdm]\b\.? | ई\.\ ?पू\.? | (?:sq|cu|fl)\.?\ [a-z]{1,2}\b | °\ ?[cf]\b | [%‰°] | 's\b
    | /?(?:[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+(?:[²³]|(?<=m)[23]\b)?/?){1,2}+
      (?<!/)(?!'\w) )""",
    regex.VERBOSE | regex.IGNORECASE | regex.V1,
)
_WORD_BEFORE = regex.compile(r"(?r)([\p{L}\p{M}]+)\.? \Z")
_WORD_AFTER = regex.compile(r" ([\p{L}\p{M}]+)(?: ([\p{L}\p{M}]+))?")
_ENDING = re.compile(r"[-:]?([^\W\d]{1,4})\b")
_RANGE = re.compile(r" ?- ?(?=\D{0,3}\d)|:(?=\d)")
_LETTER = "a-zà-ÿ\u0900-\u0963\u0621-\u064a"


class Numeral(NamedTuple):
    """A number as it is written. All but the figure is in lower case."""

    figure: str
    is_code: bool = False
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


class Scanner:
    def __init__(self, voices: list[Voice]) -> None:
        self._voices = voices
        data = [voice.data for voice in voices]
        self.currency_words = {
            form: code for each in data for code, forms in each.currencies.items() for form in forms
        }
        signs = _any([*common().currencies, *common().currency_codes])
        prefixes = _any(sign for each in data for sign in each.before_number)
        self._before = re.compile(
            rf"(?:(?<![A-Za-z\d])(?P<prefix>(?i:{prefixes}))"
            r"|(?P<minus>(?<![A-Za-zà-ÿ\d%).°-])(?<![\d%] )-)?"
            rf"(?:(?<![A-Za-z](?=[A-Za-z]))(?P<currency>{signs}) ?(?P<late_minus>-)?)?)\Z"
        )
        self._currency = re.compile(rf" ?({signs})(?![A-Za-z\d])")
        self._ordinal = _word(mark for each in data for mark in each.ordinal_marks if mark != "-")
        scales = [form for each in data for forms in each.scales.values() for form in forms]
        self._scale = _word(scales, before="[ -]?")
        self._short_scale = _word(common().scales, before=" ?")
        self._hour_mark = _word((mark for each in data for mark in each.hour_marks), before=" ?")
        self._articles = {word for each in data for word in each.time_articles}
        self._date_joiners = {word for each in data for word in each.date_joiners}
        links = _any(word for each in data for word in each.range_words)
        self._range = re.compile(rf" ?(?:-|{links}) ?\D{{0,3}}\d", re.IGNORECASE)

    def scan(self, text: str) -> Iterator[tuple[int, int, Numeral]]:
        """Each numeral, with where it starts and ends."""
        done, carried = 0, ""
        while digit := _DIGIT.search(text, done):
            # A figure may start with a bracket, a plus sign or a decimal point.
            figure = _FIGURE.search(text, max(digit.start() - 1, done))
            assert figure is not None
            start, end, numeral = self._around(text, figure, done)
            if carried:
                numeral = numeral._replace(currency=numeral.currency or carried)
            carried = ""
            if (numeral.currency or numeral.unit) and self._range.match(text, end):
                numeral = numeral._replace(opens_range=True)
            if dash := _RANGE.match(text, end):
                end, numeral = dash.end(), numeral._replace(has_dash=True)
                if numeral.opens_range and start < figure.start() and _DIGIT.match(text, end):
                    # `$5-10` has one sign for two amounts, and it is said after the second.
                    carried, numeral = numeral.currency, numeral._replace(currency="")
            yield start, end, numeral
            done = end

    def _around(self, text: str, figure: re.Match[str], done: int) -> tuple[int, int, Numeral]:
        start, end = figure.span()
        if figure["code"]:
            return start, end, Numeral(figure[0], is_code=True)
        if figure["time"]:
            return self._time(text, figure, done)
        numeral = Numeral(figure[0])
        before = self._before.search(text, max(start - 12, done), start)
        if before and before[0]:
            start = before.start()
            numeral = numeral._replace(
                prefix=(before["prefix"] or "").lower(),
                is_negative=bool(before["minus"] or before["late_minus"]),
                currency=before["currency"] or "",
            )
        if start > done and text[start - 1] == "%" and not text[start - 2 : start - 1].isdecimal():
            return start - 1, end, numeral._replace(unit="%", unit_as_written="%")
        if numeral.is_small_integer and not numeral.currency:
            if mark := self._ordinal_mark(text, end, numeral.figure):
                end, numeral = mark.end(), numeral._replace(ordinal=mark[1].lower())
            if int(numeral.figure) <= 31 and start == figure.start():
                start, end, numeral = self._with_month(text, start, end, done, numeral)
            if numeral.ordinal or numeral.month:
                return start, end, numeral
        scale = self._scale.match(text, end)
        if scale := scale or (self._short_scale.match(text, end) if numeral.currency else None):
            end, numeral = scale.end(), numeral._replace(scale=scale[1].lower())
        if not numeral.currency and (sign := self._currency.match(text, end)):
            end, numeral = sign.end(), numeral._replace(currency=sign[1])
        return start, *self._with_unit(text, end, numeral)

    def _ordinal_mark(self, text: str, end: int, digits: str) -> re.Match[str] | None:
        if listed := self._ordinal.match(text, end):
            return listed
        ending = _ENDING.match(text, end)
        if not ending or is_unit(ending[1].lower(), self._voices):
            return None
        return (
            ending if any(voice.is_ordinal(digits, ending[1]) for voice in self._voices) else None
        )

    def _time(self, text: str, figure: re.Match[str], done: int) -> tuple[int, int, Numeral]:
        start, end = figure.span()
        time = int(figure["hour"]), figure["minutes"], figure["seconds"]
        numeral = Numeral(figure[0], time=time)
        before = _WORD_BEFORE.match(text, done, start)
        if before and before[1].lower() in self._articles:
            start, numeral = before.start(), numeral._replace(article=before[1].lower())
        if mark := self._hour_mark.match(text, end):
            end = mark.end()
        return start, *self._with_unit(text, end, numeral)

    def _with_unit(self, text: str, end: int, numeral: Numeral) -> tuple[int, Numeral]:
        suffix = _SUFFIX.match(text, end)
        if not suffix:
            return end, numeral
        symbol = re.sub("[.' ]", "", suffix["symbol"].lower())
        if numeral.currency and symbol[0] != "/":
            return end, numeral
        is_price = symbol in self.currency_words and numeral.figure[-3:-2] in (".", ",")
        if suffix["gap"] and symbol in common().attached_units:
            return end, numeral
        if not (is_price or symbol in common().scales or is_unit(symbol, self._voices)):
            return end, numeral
        return suffix.end(), numeral._replace(unit=symbol, unit_as_written=suffix["symbol"].lower())

    def _with_month(
        self, text: str, start: int, end: int, done: int, numeral: Numeral
    ) -> tuple[int, int, Numeral]:
        if after := _WORD_AFTER.match(text, end):
            at = 2 if after[2] and after[1].lower() in self._date_joiners else 1
            if month := self._months.get(after[at].lower()):
                written = text[after.start(1) : after.end(at)].lower()
                return start, after.end(at), numeral._replace(month=(written, month, False))
        before = _WORD_BEFORE.match(text, done, start)
        if before and (month := self._months.get(before[1].lower())):
            return before.start(), end, numeral._replace(month=(before[1].lower(), month, True))
        return start, end, numeral

    @cached_property
    def _months(self) -> dict[str, int]:
        return {
            name.lower().rstrip("."): month
            for voice in self._voices
            for context in ("stand-alone", "format")
            for width in ("abbreviated", "wide")
            for month, name in cldr.month_names(voice.locale, width, context).items()
        }


def _any(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(texts), key=lambda t: (-len(t), t)))) or "(?!)"


def _word(texts: Iterable[str], before: str = "") -> re.Pattern[str]:
    """Matches one of the texts, where it isn't just the start of a longer word."""
    return re.compile(rf"{before}({_any(texts)})(?![{_LETTER}])", re.IGNORECASE)
