"""Finding a normaliser by its name."""

from functools import cache

from csbench.errors import InputError
from csbench.records import Record
from csbench.text.normalizer import Normalizer

BUILT_IN = ("spoken", "basic", "none", "whisper", "krisp", "srb")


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
        case "spoken":
            from csbench.text.spoken import Spoken

            return Spoken(options.punctuation, options.equivalents)
        case "krisp":
            from csbench.text.recipes.krisp import Krisp

            return Krisp()
        case "whisper":
            from csbench.text.recipes.whisper import Whisper

            return Whisper()
        case "srb":
            from csbench.text.recipes.srb import SpeechRobustBench

            return SpeechRobustBench()
    if ":" in name:
        from csbench.text.recipes.own import load_own

        return load_own(name)
    raise InputError(
        f"there is no normaliser {name!r}: choose {', '.join(BUILT_IN)}, "
        "or name your own as module:function or file.py:function"
    )


def canonical_name(name: str) -> str:
    """Built-in names are the same in any letter case. A user's own is left as it is."""
    return name.lower() if name.lower() in BUILT_IN else name
