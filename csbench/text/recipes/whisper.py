"""`whisper`: the normalisers of Whisper's paper, as whisper-normalizer packages them."""

from collections.abc import Callable
from functools import cache

from csbench.errors import InputError
from csbench.text.normalizer import Languages, Normalizer

# The paper counts letters in these languages, which put no space between words.
_UNSPACED = frozenset({"zh", "yue", "ja", "th", "lo", "my"})


class Whisper(Normalizer):
    name = "whisper"

    def signature(self, languages: Languages) -> str:
        from whisper_normalizer import __version__

        # Each clip's own languages choose, so a dataset may use several.
        used = {_variant(languages), *(_variant((language,)) for language in languages)}
        plain = super().signature(languages)
        return f"{plain}+whisper-normalizer:{__version__}+{','.join(sorted(used))}"

    def tokens(self, text: str, languages: Languages) -> list[str]:
        normalize = _load(_variant(languages))
        try:
            return normalize(text).split()
        except (AssertionError, ValueError):  # as it does on a number thousands of digits long
            raise InputError(
                f"whisper-normalizer fails on the text that starts {text[:60]!r}: "
                "choose another normaliser"
            ) from None


def _variant(languages: Languages) -> str:
    if set(languages) <= {"en", "und"}:
        return "english"
    return "letters" if _UNSPACED.issuperset(languages) else "basic"


@cache
def _load(variant: str) -> Callable[[str], str]:
    from whisper_normalizer.basic import BasicTextNormalizer
    from whisper_normalizer.english import EnglishTextNormalizer

    normalize: Callable[[str], str] = (
        EnglishTextNormalizer()
        if variant == "english"
        else BasicTextNormalizer(split_letters=variant == "letters")
    )
    return normalize
