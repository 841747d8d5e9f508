"""One code for each language, however a manifest or a provider spells it."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

_SEPARATOR = re.compile(r"[,;/+|&]")
_LONGEST = 1000  # characters
_NAMES_BEYOND_CLDR = {"mandarin": "zh", "farsi": "fa", "kichwa": "qu", "myanmar": "my"}
_NO_LANGUAGE = ("", "und", "mul", "mixed", "unknown")  # no provider could take these as a hint


@lru_cache(maxsize=4096)
def language_code(tag: str) -> str:
    """`en`, `eng`, `en-US` and `English` give `en`. What names no language is only lower-cased."""
    import langcodes

    # An argument that isn't UTF-8 couldn't be stored.
    tag = unicodedata.normalize("NFKC", tag[:_LONGEST].encode(errors="replace").decode())
    tag = tag.strip().strip(".'\"[]").lower().replace("_", "-")
    if not re.fullmatch(r"[a-z]{2,3}(-\w+)*", tag):
        return _codes_by_name().get(tag, tag)
    primary, _, rest = tag.partition("-")
    if primary == "zh" and rest.startswith("yue"):
        return "yue"
    if len(primary) == 3 and primary not in ("und", "yue"):
        primary = langcodes.standardize_tag(primary, macro=True).partition("-")[0]
    # Providers know Tagalog as `tl`, where CLDR prefers `fil`; the rest are withdrawn codes.
    return {"fil": "tl", "iw": "he", "in": "id", "jw": "jv", "ji": "yi"}.get(primary, primary)


def language_codes(tags: str | Iterable[str]) -> tuple[str, ...]:
    """The distinct languages in a list, or in text such as `en, es`, `zh-en` or `pt-BR`."""
    if isinstance(tags, str):
        return _codes_in(tags)
    return tuple(dict.fromkeys(code for part in tags for code in _codes_in(part)))


@lru_cache(maxsize=4096)
def _codes_in(text: str) -> tuple[str, ...]:
    parts = filter(None, map(str.strip, _SEPARATOR.split(text)))
    tags = [tag for part in parts for tag in _split_pair(part)]
    return tuple(
        code for code in dict.fromkeys(map(language_code, tags)) if code not in _NO_LANGUAGE
    )


def _split_pair(tag: str) -> list[str]:
    """`en-es` and `en es` are two languages, but `en-ES`, `es-ar` and `Swiss German` are one."""
    if re.fullmatch(r"[a-zA-Z]{2,3}( [a-zA-Z]{2,3})+", tag):
        return tag.split()
    parts = re.split("[-_]", tag)
    if len(parts) != 2 or language_code(parts[1]) not in _codes_by_name().values():
        return [tag]
    first, second = parts
    if len(second) == 2:
        from babel.languages import get_official_languages

        official = get_official_languages(second, regional=True, de_facto=True)
        is_region = first.islower() and second.isupper()
        if is_region or language_code(first) in map(language_code, official):
            return [tag]
    return [tag] if tag.lower() == "zh-yue" else parts


@cache
def _codes_by_name() -> dict[str, str]:
    from babel import Locale

    names = Locale("en").languages
    known = {name.lower(): code for code, name in names.items() if "_" not in code}
    return known | _NAMES_BEYOND_CLDR
