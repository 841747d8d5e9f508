"""How one language says times and dates."""

import re
from fractions import Fraction

from csbench.text.spoken import cldr
from csbench.text.spoken.reading import NEVER, Later, Reading, any_of
from csbench.text.spoken.voice import Voice

_NUMERIC_DATE = re.compile(r"(\d{4}|\d\d?)([-/.])(\d\d?)(?:\2(\d{4}|\d\d)|\.)?")


def time(voice: Voice, hour: int, minutes: str, seconds: str | None, article: Reading) -> Reading:
    """`article` is the `la` of `la 1:45`, which `cuarto para las dos` moves."""
    data = voice.data
    past = int(minutes)
    slots: dict[str, Reading] = {
        "hour": _hour(voice, hour),
        "next": Later(_hour, voice, (hour + 1) % 24),
        "minutes": voice.pair(minutes) if voice.can_group else _with_zero(voice, minutes),
        "nth": Later(voice.ordinal, hour % 12 or 12),
        "hours": Later(voice.fraction, *Fraction(past, 60).as_integer_ratio(), hour % 12 or 12),
        "past": Later(voice.cardinal, past),
        "left": Later(voice.cardinal, 60 - past),
    }
    ways = [data.time, data.times.get(past, "")] if past else [data.times.get(0, "{hour}")]
    if seconds is not None:
        slots["seconds"] = any_of(voice.cardinal(int(seconds)), rare=[_with_zero(voice, seconds)])
        ways = [data.time_with_seconds, *ways] if int(seconds) == 0 else [data.time_with_seconds]
    first, *others = (Later(_said, voice, way, slots) for way in ways)
    if past >= 30 and seconds is None:
        others.append(Later(_said, voice, data.time_to, slots))
    plain = article, any_of(first, *others)
    rare: list[Reading] = []
    if article and past > 30:
        rare.append((voice.say("|".join(("", *data.time_articles))), any_of(*others)))
    if hour > 12:
        rare.append(voice.say(data.after_number.get("pm", ""), n=plain))
    return any_of(plain, rare=rare)


def day_and_month(voice: Voice, day: int, month: Reading) -> Reading:
    ordinal = voice.ordinal(day)
    return voice.say(voice.data.date, day=any_of(ordinal, voice.cardinal(day)), month=month)


def month_name(voice: Voice, month: int, written: str = "") -> Reading:
    """A month that is written out stays in its language: `June` is not `junio`."""
    name = cldr.month_names(voice.locale)[month]
    if written and not name.lower().startswith(written):
        return tuple(voice.tokenize(written))
    # Chinese and Korean number their months.
    return voice.say(re.sub(r"\d+", "{n}", name), n=voice.cardinal(month))


def numeric_date(voice: Voice, figure: str) -> Reading:
    """`3/4/2020`, with the day or the month first."""
    match = _NUMERIC_DATE.fullmatch(figure)
    if not match:
        return NEVER
    first, _, second, year = match.groups()
    orders = [(first, second), (second, first)]
    if len(first) == 4:
        orders, year = [(year or "0", second)], first
    dates = [
        day_and_month(voice, day, any_of(month_name(voice, month), rare=[voice.cardinal(month)]))
        for day, month in dict.fromkeys((int(day), int(month)) for day, month in orders)
        if 1 <= day <= 31 and 1 <= month <= 12
    ]
    if year is None or not dates:
        return any_of(*dates)
    years = voice.integer(year)
    if len(year) == 2:
        years = any_of(years, rare=[Later(voice.year, int(era + year)) for era in ("19", "20")])
    return voice.say(voice.data.date_and_year, date=any_of(*dates), year=years)


def _said(voice: Voice, template: str, slots: dict[str, Reading]) -> Reading:
    return voice.say(template, **slots)


def _hour(voice: Voice, hour: int) -> Reading:
    on_dial = Later(voice.cardinal, hour % 12 or 12)
    named = voice.say(voice.data.hours.get(hour % 24, ""))
    return any_of(voice.cardinal(hour), on_dial, rare=[named])


def _with_zero(voice: Voice, digits: str) -> Reading:
    return voice.digit_by_digit(digits) if digits[0] == "0" else voice.cardinal(int(digits))
