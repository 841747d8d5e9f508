"""All the readings of a numeral, in all of a clip's languages."""

from collections.abc import Callable
from decimal import Decimal

from csbench.text.spoken import clock, figures
from csbench.text.spoken.language import common
from csbench.text.spoken.measures import measure, money, with_cents
from csbench.text.spoken.reading import NEVER, Choice, Later, Reading
from csbench.text.spoken.scanner import Numeral
from csbench.text.spoken.voice import LONGEST_CARDINAL, Voice


def read(numeral: Numeral, voices: list[Voice]) -> Reading:
    """The plainest reading is in the first language."""
    return Choice(*(Later(_Reader(numeral, voice, voices).read) for voice in voices))


class _Reader:
    """One numeral in one language, built from the figure outwards."""

    def __init__(self, numeral: Numeral, voice: Voice, voices: list[Voice]) -> None:
        self._numeral = numeral
        self._voice = voice
        self._voices = voices

    def read(self) -> Reading:
        numeral, voice = self._numeral, self._voice
        reading = self._with_unit(self._core())
        if numeral.opens_range:
            # `$5 to $6 million` is said `five to six million dollars`.
            reading = Choice(reading, rare=[Later(self._quantity)])
        if numeral.prefix:
            reading = self._with_prefix(reading)
        if numeral.is_negative:
            reading = voice.minus, reading
        if numeral.has_dash:
            reading = reading, Choice((), rare=map(voice.say, (voice.data.to, voice.data.dash)))
        return reading

    def _core(self) -> Reading:
        numeral, voice, figure = self._numeral, self._voice, self._numeral.figure
        if numeral.time:
            return clock.time(voice, *numeral.time, self._written(numeral.article))
        if numeral.month:
            return self._date(*numeral.month)
        if numeral.ordinal:
            return self._ordinal()
        if numeral.currency:
            codes = common().currencies.get(numeral.currency, (numeral.currency,))
            return money(voice, self._quantity(), self._value(), codes)
        if numeral.scale or (numeral.unit and numeral.unit not in common().year_marks):
            return self._quantity()
        bare = (figures.code if numeral.is_code else figures.number)(voice, figure)
        return bare if figure.isdecimal() else Choice(bare, self._numeric_date())

    def _numeric_date(self) -> Reading:
        date = Later(clock.numeric_date, self._voice, self._numeral.figure)
        return NEVER if figures.values(self._numeral.figure, self._voice) else date

    def _quantity(self) -> Reading:
        """Speakers who switch languages may count in one, and name the unit in another."""
        numeral = self._numeral
        own = self._in_any_language(lambda voice: figures.amount(voice, numeral.figure))
        return self._scaled(own, numeral.scale) if numeral.scale else own

    def _scaled(self, n: Reading, written: str) -> Reading:
        voice, scales = self._voice, self._voice.data.scales
        power = next((power for power, forms in scales.items() if written in forms), None)
        word = self._written(written)
        if power is None:
            power = common().scales.get(written)
            if power not in scales:
                return n, word
            word = Choice(voice.noun(scales[power], self._numeral.figure == "1"), rare=[word])
        assert power is not None
        return Choice(voice.say(voice.data.scaled, n=n, scale=word), Later(self._product, power))

    def _product(self, power: int) -> Reading:
        """`1.5 million` as `one million five hundred thousand`."""
        products = [
            Decimal(f"{whole or 0}.{places}").scaleb(power)
            for whole, places in figures.values(self._numeral.figure, self._voice)
            if len(whole) + power <= LONGEST_CARDINAL and len(places) <= power
        ]
        return Choice(rare=[self._voice.cardinal(int(product)) for product in products])

    def _with_unit(self, n: Reading) -> Reading:
        numeral, voice, symbol = self._numeral, self._voice, self._numeral.unit
        if not symbol:
            return n
        written = self._written(numeral.unit_as_written)
        count = int(numeral.figure) if numeral.figure in ("1", "2") and not numeral.scale else 5
        named = measure(voice, n, count, symbol)
        others = [Later(self._other_meaning, n, written)]
        if symbol == "s" and numeral.is_small_integer and voice.data.plurals:
            return Choice(voice.plural(int(numeral.figure)), named, rare=[(n, written)])
        if named is NEVER or symbol in common().doubtful_units:
            return Choice((n, written), named, *others)
        return Choice(named, *others, rare=[(n, written)])

    def _other_meaning(self, n: Reading, written: Reading) -> Reading:
        """`5k`, `1°` and `2,50 euros` have no unit of measure."""
        numeral, voice, symbol = self._numeral, self._voice, self._numeral.unit
        if symbol in common().scales:
            return self._scaled(n, symbol)
        if symbol == "°" and "º" in voice.data.ordinal_marks and numeral.is_small_integer:
            return voice.ordinal(int(numeral.figure))
        value = self._value()
        for code, forms in voice.data.currencies.items():
            if symbol in forms and value and len(value[1]) == 2:
                return with_cents(voice, value, voice.noun(forms, value[0] == "1"), code)
        return NEVER

    def _with_prefix(self, n: Reading) -> Reading:
        numeral, voice = self._numeral, self._voice
        written = self._written(numeral.prefix), n
        template = voice.data.before_number.get(numeral.prefix, "")
        if "{nth}" in template:
            is_small = numeral.figure in ("1", "2", "3", "4")
            nth = Later(voice.ordinal, int(numeral.figure)) if is_small else NEVER
            return Choice(written, rare=[voice.say(template, nth=nth)])
        named = voice.say(template, n=n)
        is_sign = template and not numeral.prefix[0].isalpha()
        return Choice(named, rare=[written]) if is_sign else Choice(written, named)

    def _ordinal(self) -> Reading:
        """It is plainest in the language whose mark it has."""
        numeral, voice = self._numeral, self._voice
        ordinal = Later(voice.ordinal, int(numeral.figure))
        if numeral.ordinal == ".":
            plain = voice.integer(numeral.figure)
            return Choice(plain, ordinal) if "." in voice.data.ordinal_marks else plain
        owner = next(each for each in self._voices if numeral.ordinal in each.data.ordinal_marks)
        return Choice(owner.ordinal(int(numeral.figure)), *([] if owner is voice else [ordinal]))

    def _date(self, written: str, month: int, month_leads: bool) -> Reading:
        numeral, voice = self._numeral, self._voice
        day = int(numeral.figure)
        said = self._ordinal() if numeral.ordinal else voice.cardinal(day)
        name = clock.month_name(voice, month, written.split()[-1])
        words = self._written(written)
        as_written = (words, said) if month_leads else (said, words)
        return Choice(as_written, Later(clock.day_and_month, voice, day, name))

    def _value(self) -> figures.Value | None:
        values = figures.values(self._numeral.figure, self._voice)
        return values[0] if values and not self._numeral.scale else None

    def _in_any_language(self, say: Callable[[Voice], Reading]) -> Reading:
        others = [Later(say, voice) for voice in self._voices if voice is not self._voice]
        return Choice(say(self._voice), rare=others)

    def _written(self, text: str) -> Reading:
        return tuple(self._voice.tokenize(text))
