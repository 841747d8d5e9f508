"""The words of a clip's languages: which go, which are short for others, and which may join."""

import re
from functools import cached_property

from csbench.text.basic import Basic
from csbench.text.memo import Memo, concatenated
from csbench.text.normalizer import Languages
from csbench.text.spoken.language import common, language
from csbench.text.spoken.numbers_in_text import number_words
from csbench.text.spoken.reading import Choice, Reading, from_template
from csbench.text.spoken.short_forms import long_forms
from csbench.text.spoken.spelling import speller

_BRACKETED = r"\[[^\[\]]{1,80}\]|<[^\s\d<>][^<>]{0,80}>|[♪♫]"
_ASIDE = r"\((?:\w+ ){{0,2}}(?:{0})\)|\*(?:\w+ ){{0,2}}(?:{0})\*|（(?:{0})）"
_TAG_START = re.compile(r"[\[<(*（♪♫]")
# The signs that are said inside a written word, as in `Q&A` and `ann@example.com`.
_SAID_SIGN = re.compile(r"(?i)([&@]|(?<=www)\.|(?<=\w)\.(?=(?:com|org|net|edu|gov|io|co|uk)\b))")
_MILLIMETRES = "mm"


class Lexicon:
    def __init__(self, basic: Basic, languages: Languages) -> None:
        self._languages = languages
        self._data = [language(code) for code in languages]
        self.spell = speller(basic, languages)
        self._hesitation = re.compile("|".join(each.hesitations for each in self._data))
        self._never_joined = {words for each in self._data for words in each.never_joined}
        self._words = Memo(self._written_word)
        self._readings = Memo(self._other_readings)

    def is_number(self, token: str) -> bool:
        return token in number_words(self._languages)

    def without_tags(self, text: str) -> str:
        return self._tag.sub(" ", text) if _TAG_START.search(text) else text

    def tokens(self, text: str) -> list[str]:
        """The tokens of a text that has no numerals."""
        tokens = concatenated(map(self._words.__getitem__, text.split()))
        if _MILLIMETRES in tokens and self._is_hesitation(_MILLIMETRES):
            return [
                token
                for before, token in zip(["", *tokens], tokens, strict=False)
                if token != _MILLIMETRES or self.is_number(before)
            ]
        return tokens

    def reading(self, token: str) -> Reading:
        """The token, with whatever it may be short for."""
        others = self._readings[token]
        return others[0] if others else token

    def may_be_short_for(self, tokens: list[str], other: list[str]) -> bool:
        """Whether `other` has a word of something that one of the tokens may be short for."""
        for token in tokens:
            if (known := self._readings[token]) and not known[1].isdisjoint(other):
                return True
        return False

    def may_respace(self, said: list[str], heard: list[str]) -> bool:
        """False for `a part` and `apart`, which have the same letters but are other speech."""
        return all(
            len(parts) == 1
            or max(map(len, parts)) == 1
            or self._never_joined.isdisjoint([*parts, " ".join(parts)])
            for parts in (said, heard)
        )

    @cached_property
    def _tag(self) -> re.Pattern[str]:
        # Providers write their tags in English, whatever the speech.
        noises = [noise for each in (language("en"), *self._data) for noise in each.noises]
        return re.compile(f"{_BRACKETED}|{_ASIDE.format('|'.join(noises))}", re.IGNORECASE)

    def _written_word(self, written: str) -> tuple[str, ...]:
        first, *rest = _SAID_SIGN.split(written)
        tokens = self.spell(first)
        for sign, after in zip(rest[::2], rest[1::2], strict=True):
            tokens += ([sign] if sign == "." else self.spell(sign)) + self.spell(after)
        # `mm` in `mm-hmm` is no unit.
        kept = [_MILLIMETRES] if tokens == [_MILLIMETRES] else []
        return tuple(kept or [token for token in tokens if not self._is_hesitation(token)])

    def _is_hesitation(self, token: str) -> bool:
        if not self._hesitation.fullmatch(token):
            return False
        return set(self._languages).isdisjoint(common().also_words.get(token, ()))

    def _other_readings(self, token: str) -> tuple[Reading, frozenset[str]] | None:
        template = "|".join(long for code in self._languages for long in long_forms(token, code))
        if not template:
            return None
        reading = Choice(token, from_template(template, self.spell, {}))
        return reading, frozenset(self.spell(re.sub("[(|)]", " ", template)))
