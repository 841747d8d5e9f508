"""Telling an id from a word, and making ids from the names of files."""

import re
from collections import Counter
from collections.abc import Iterable
from posixpath import normpath

from csbench.formats.files import is_audio

# Chinese and Thai put no space after a word, so only an underscore makes their letters an id.
_ID = re.compile(
    r"""(?!\d+(st|nd|rd|th|s|am|pm|k)$ | \d+\.\d+$)  # 2nd, 1990s and 3.5 are words
    ( (?=.*\d) [0-9A-Za-zÀ-ɏ\u0300-\u036f./\\+=\#@~-]+ | (?=[^_].*_) [^\s,;:]+ ) (?<![./-])""",
    re.VERBOSE,
)
_SURE_ID = re.compile(r"(?i).*(\d_|_\d|-0\d{3})|(utt|utterance|seg|clip|sample|audio|file|id)-?\d")


def could_be_id(token: str) -> bool:
    """An audio file's name, or a token with a digit or an underscore that isn't punctuated."""
    return is_audio(token) or _ID.fullmatch(token) is not None


def is_surely_id(token: str) -> bool:
    """Nobody says it: `utt1`, `call_07`, `84-121123-0000`. They do say `B12` and `COVID-19`."""
    return is_audio(token) or (could_be_id(token) and _SURE_ID.match(token) is not None)


def ids_after_audio(clips: Iterable[tuple[str, int]]) -> list[str]:
    """An id for each audio path and offset: the file's name, or its path where names are shared."""
    named = [(written, _stem(written), offset) for written, offset in clips]
    uses = Counter({written: stem for written, stem, _ in named}.values())
    return [
        (stem if uses[stem] == 1 else normpath(written)) + (f"_{offset}ms" if offset else "")
        for written, stem, offset in named
    ]


def _stem(written: str) -> str:
    name = written.rpartition("/")[2]  # pathlib takes a second for every 100,000
    return name.rpartition(".")[0] or name
