"""Reading text and JSON, with errors that name the file and the line."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from csbench.errors import InputError

AUDIO_EXTENSIONS = frozenset(
    {"3gp", "aac", "aif", "aiff", "amr", "au", "avi", "caf", "flac", "m4a", "m4b", "mka", "mkv"}
    | {
        "mov",
        "mp2",
        "mp3",
        "mp4",
        "mpeg",
        "mpga",
        "oga",
        "ogg",
        "opus",
        "sph",
        "wav",
        "webm",
        "wma",
    }
)
_PROBLEMS_OF_A_KIND = 50
_LITTER = re.compile(r"\.|~\$|__MACOSX$|__pycache__$|Thumbs\.db$|desktop\.ini$|.*~$")


def read_text(path: Path) -> str:
    """UTF-8, with or without a byte-order mark, and with any line ending."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8; save the file as UTF-8") from None
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file") from None
    except OSError as error:
        raise InputError(f"{path}: it can't be read ({error.strerror})") from None
    if "\0" in text:  # UTF-16 can pass for UTF-8 with a zero between the letters
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}:{line}: text holds no NUL characters; save the file as UTF-8")
    return text.replace("\n\ufeff", "\n")  # files joined with `cat` keep their marks


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that hold anything. Only a line feed ends one: U+2028 can stand inside a text."""
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        found = re.search(r" \(byte (\d+)\)", str(error))
        before = text.encode()[: int(found[1])] if found else text.rstrip().encode()
        line = first_line + before.count(b"\n")
        reason = str(error).removeprefix("JSON is malformed: ").split(" (byte")[0]
        raise InputError(f"{path}:{line}: this is not valid JSON ({reason})") from None


@lru_cache(maxsize=4096)
def plain_name(field: str) -> str:
    """A field's name without case or separators: `audioPath`, `audio_path` and `Audio Path`."""
    return re.sub(r"[\s_-]", "", field).lower()


def first_problems(problems: list[str], place: Path | str) -> list[str]:
    """The first of each kind of problem: a file in another format has one on every line."""
    seen: Counter[str] = Counter()
    shown = []
    for problem in problems:
        kind = re.sub(r"'[^']*'|\S*\d\S*|^\S+", "", problem)
        seen[kind] += 1
        if seen[kind] <= _PROBLEMS_OF_A_KIND:
            shown.append(problem)
    more = len(problems) - len(shown)
    return [*shown, f"{place}: and {more:,} more like those"] if more else shown


def is_audio(name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    return bool(stem) and extension.lower() in AUDIO_EXTENSIONS


def without_audio_extension(name: str) -> str:
    return name.rpartition(".")[0] if is_audio(name) else name


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """The files in and below a folder, without those that systems and editors leave."""
    if (real := folder.resolve()) in above:  # a link back up the tree
        return []
    try:
        entries = sorted((entry.name, entry.is_dir()) for entry in os.scandir(folder))
    except OSError as error:
        raise InputError(f"{folder}: it can't be read ({error.strerror})") from None
    found = []
    for name, is_folder in entries:
        if not _LITTER.match(name):
            found += visible_files(folder / name, (*above, real)) if is_folder else [folder / name]
    return found
