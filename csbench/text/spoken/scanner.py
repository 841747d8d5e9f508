"""Finding the numerals in a text, each with the signs and short forms that belong to it."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

import regex

from csbench.text.spoken import cldr
from csbench.text.spoken.language import common
from csbench.text.spoken.measures import is_unit
from csbench.text.spoken.voice import Voice
from csbench.text.spoken.written import Numeral

_Found = tuple[int, int, Numeral]
"""Where a numeral starts and ends in the text."""

_DIGIT = re.compile("[0-9]")
_FIGURE = re.compile(
    r"""
      (?P<code> \+\d{1,3} (?:[-. ]?\(\d{1,4}\))? (?:[-. ]?\d){6,14} (?!\d)  # +44 20 7946 0000
              | \(\d{2,5}\)\ ?\d{3,5} (?:[- ]\d{2,5}){0,2} (?![.,]?\d)      # (555) 010-0199
              | \d+ (?:-\d+){2,} (?![.,]\d)                                 # 1-800-555-0199
              | (?! (?:1[89]|20)\d\d-(?:1[89]|20) | \d+0-\d+00\b )          # no range, but
                \d{3,5}-\d{4} (?![.,]?\d) )                                 # 555-0199
    | (?P<time> (?P<hour>[01]?\d|2[0-4])
                (?: : | \ ?h\ ? | \.(?=\d\d\ ?(?:[ap]\.?m|uhr)\b) )         # 9:30, 9h30, 9.30 pm
                (?P<minutes>[0-5]\d) (?::(?P<seconds>[0-5]\d))? (?!\d) )
    | \d+ (?:/\d+){2,}                                                      # 3/4/2020
    | (?:\d{1,3}\ (?=\d\d?/\d\d?\b(?!/)))? \d+/\d+ (?![.,]\d)               # 2 3/4
    | [1-9]\d{0,2} (?:[ ']\d{3}(?!\d))+ (?:[.,]\d+)? (?![-/]\d)             # 80 000,5
    | (?:(?<![\w.])\.)? \d+ (?:[.,]\d+)*                                    # 1,500.25
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SUFFIX = regex.compile(
    r"""(?P<gap>[ -]?) (?P<symbol>
      [abdp]\.\ ?[cdm]\b\.? | ई\.\ ?पू\.?                                   # p.m., B.C.
    | (?:sq|cu|fl)\.?\ [a-z]{1,2}\b | °\ ?[cf]\b | [%‰°¢] | 's\b             # sq ft, °C, 90's
    | /? (?: [[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+
             (?:[²³]|(?<=m)[23]\b)? /? ){1,2}+ (?<!/) (?!'\w)               # kg, m², mg/dl
    )""",
    regex.VERBOSE | regex.IGNORECASE | regex.V1,
)
_WORD_BEFORE = regex.compile(r"(?r)([\p{L}\p{M}]+)\.? \Z")
_WORD_AFTER = regex.compile(r" ([\p{L}\p{M}]+)(?: ([\p{L}\p{M}]+))?")
_YEAR = re.compile(r"[12]\d{3} ?年")
_ENDING = re.compile(r"[-:]?([^\W\d]{1,4})\b")
_RANGE = re.compile(r" ?- ?(?=\D{0,3}\d)|:(?=\d)")
_UNSAID = str.maketrans("", "", ".' ")
_LONGEST_SIGN = 6
_LETTER = "a-zà-ÿ\u0900-\u0963\u0621-\u064a"


class Scanner:
    def __init__(self, voices: list[Voice]) -> None:
        self._voices = voices
        data = [voice.data for voice in voices]
        self._currency_words = {
            form for each in data for forms in each.currencies.values() for form in forms
        }
        signs = f"(?i:{_any(common().currencies)})|{_any(common().currency_codes)}"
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
        self._range = re.compile(rf" ?(?:-|{links}) ?\D{{0,3}}(?=\d)", re.IGNORECASE)

    def scan(self, text: str) -> Iterator[_Found]:
        done, carried = 0, ""
        while digit := _DIGIT.search(text, done):
            # A figure may start with a bracket, a plus sign or a decimal point.
            figure = _FIGURE.search(text, max(digit.start() - 1, done))
            assert figure is not None
            start, end, numeral = self._numeral(text, figure, done)
            if carried:
                carried, numeral = "", numeral._replace(currency=numeral.currency or carried)
            if self._opens_range(text, end, numeral):
                numeral = numeral._replace(opens_range=True)
            if dash := _RANGE.match(text, end):
                end, numeral = dash.end(), numeral._replace(has_dash=True)
                if numeral.opens_range and start < figure.start() and _DIGIT.match(text, end):
                    # `$5-10` has one sign for two amounts, and it is said after the second.
                    carried, numeral = numeral.currency, numeral._replace(currency="")
            yield start, end, numeral
            done = end

    def _opens_range(self, text: str, end: int, numeral: Numeral) -> bool:
        """Whether the next amount is of the same kind, as in `5% to 10%` and `$5-10`."""
        kind = numeral.currency, numeral.scale, numeral.unit
        link = self._range.match(text, end) if any(kind) and not numeral.time else None
        figure = _FIGURE.match(text, link.end()) if link else None
        if not link or not figure:
            return False
        other = self._numeral(text, figure, end)[2]
        shared = numeral.currency if link[0] == "-" else other.currency, other.scale, other.unit
        return all(ours in ("", theirs) for ours, theirs in zip(kind, shared, strict=True))

    def _numeral(self, text: str, figure: re.Match[str], done: int) -> _Found:
        """The text up to `done` belongs to earlier numerals."""
        start, end = figure.span()
        if figure["code"]:
            return start, end, Numeral(figure[0], is_code=True)
        if figure["time"]:
            return self._time(text, figure, done)
        if figure[0].isdecimal() and _YEAR.match(text, start):
            return start, end, Numeral(figure[0], is_year=True)
        if start > done and text[start - 1] == "%":  # as Turkish writes it
            return start - 1, end, Numeral(figure[0], unit="%", unit_as_written="%")
        start, numeral = self._with_signs(text, start, done, Numeral(figure[0]))
        if numeral.is_small_integer and not numeral.currency:
            end, numeral = self._with_ordinal_mark(text, end, numeral)
            if int(numeral.figure) <= 31 and start == figure.start():
                start, end, numeral = self._with_month(text, start, end, done, numeral)
            if numeral.ordinal or numeral.month:
                return start, end, numeral
        end, numeral = self._with_scale_and_currency(text, end, numeral)
        return start, *self._with_unit(text, end, numeral)

    def _time(self, text: str, figure: re.Match[str], done: int) -> _Found:
        start, end = figure.span()
        time = int(figure["hour"]), figure["minutes"], figure["seconds"]
        numeral = Numeral(figure[0], time=time)
        before = _WORD_BEFORE.match(text, done, start)
        if before and before[1].lower() in self._articles:
            start, numeral = before.start(), numeral._replace(article=before[1].lower())
        if mark := self._hour_mark.match(text, end):
            end = mark.end()
        return start, *self._with_unit(text, end, numeral)

    def _with_signs(
        self, text: str, start: int, done: int, numeral: Numeral
    ) -> tuple[int, Numeral]:
        before = self._before.search(text, max(start - _LONGEST_SIGN, done), start)
        if not before or not before[0]:
            return start, numeral
        return before.start(), numeral._replace(
            prefix=(before["prefix"] or "").lower(),
            is_negative=bool(before["minus"] or before["late_minus"]),
            currency=(before["currency"] or "").lower(),
        )

    def _with_ordinal_mark(self, text: str, end: int, numeral: Numeral) -> tuple[int, Numeral]:
        mark = self._ordinal.match(text, end)
        if not mark and (ending := _ENDING.match(text, end)):
            fits = any(voice.is_ordinal(numeral.figure, ending[1]) for voice in self._voices)
            mark = ending if fits and not is_unit(ending[1].lower(), self._voices) else None
        return (mark.end(), numeral._replace(ordinal=mark[1].lower())) if mark else (end, numeral)

    def _with_scale_and_currency(
        self, text: str, end: int, numeral: Numeral
    ) -> tuple[int, Numeral]:
        scale = self._scale.match(text, end)
        if not scale and numeral.currency:
            scale = self._short_scale.match(text, end)
        if scale:
            end, numeral = scale.end(), numeral._replace(scale=scale[1].lower())
        if not numeral.currency and (sign := self._currency.match(text, end)):
            end, numeral = sign.end(), numeral._replace(currency=sign[1].lower())
        return end, numeral

    def _with_unit(self, text: str, end: int, numeral: Numeral) -> tuple[int, Numeral]:
        suffix = _SUFFIX.match(text, end)
        if not suffix:
            return end, numeral
        symbol = suffix["symbol"].lower().translate(_UNSAID)
        if numeral.currency and symbol[0] != "/":
            return end, numeral
        is_price = symbol in self._currency_words and numeral.figure[-3:-2] in (".", ",")
        if suffix["gap"] and symbol in common().attached_units:
            return end, numeral
        if not (is_price or symbol in common().scales or is_unit(symbol, self._voices)):
            return end, numeral
        return suffix.end(), numeral._replace(unit=symbol, unit_as_written=suffix["symbol"].lower())

    def _with_month(self, text: str, start: int, end: int, done: int, numeral: Numeral) -> _Found:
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
