"""What a single token may be short for: a contraction, an abbreviation or a Roman numeral."""

import re

from csbench.text.spoken import cldr
from csbench.text.spoken.language import cldr_name, common, language

# Up to 39, for centuries and monarchs. A single letter is too often something else.
_ROMAN = re.compile(r"(?=[ivx]{2})(x{0,3})(ix|iv|v?i{0,3})(?:e|ème)?")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def long_forms(token: str, code: str) -> list[str]:
    """Templates for the ways to say the token in a language, other than as it is written."""
    data = language(code)
    if listed := data.abbreviations.get(token) or {".": data.dot, "+": data.plus}.get(token):
        return [listed]
    if "'" in token:
        return [
            template.replace("{stem}", _any_form(token.removesuffix(ending), code))
            for ending, template in data.contractions.items()
            if token.endswith(ending)
        ]
    locale = cldr_name(code)
    if locale and token in common().units and token not in common().doubtful_units:
        names = [cldr.unit_template(common().units[token][0], count, locale) for count in (5, 1)]
        return [name.replace("{n}", "") for name in (data.after_number.get(token), *names) if name]
    if locale and (roman := _ROMAN.fullmatch(token)):
        number = 10 * len(roman[1]) + _ROMAN_UNITS.index(roman[2])
        cardinals, ordinals = (cldr.spell(number, locale, kind) for kind in ("cardinal", "ordinal"))
        return [*cardinals, *(data.roman.replace("{nth}", text) for text in ordinals)]
    return []


def _any_form(stem: str, code: str) -> str:
    """The stem of `shouldn't've` is a contraction too."""
    if stem.count("'") != 1:
        return stem
    return f"({'|'.join([stem, *long_forms(stem, code)])})"
