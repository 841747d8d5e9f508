"""Finding a normaliser by its name."""

from functools import cache

from csbench.errors import InputError
from csbench.records import Record
from csbench.text.normalizer import Normalizer


class TextOptions(Record, frozen=True):
    """The user's adjustments to the normalisers that take any."""

    punctuation: str | None = None
    equivalents: tuple[tuple[str, ...], ...] = ()
    """Groups of spellings that are the same speech."""


@cache
def load_normalizer(name: str, options: TextOptions) -> Normalizer:
    """The normaliser of that name, made once in each process."""
    match name.lower():
        case "none":
            return Normalizer()
        case "basic":
            from csbench.text.basic import Basic

            return Basic(options.punctuation)
    raise InputError(f"there is no normaliser {name!r}: choose none or basic")
