"""Reading text and JSON, with errors that name the file and the line."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from csbench.errors import InputError


def read_text(path: Path) -> str:
    """UTF-8, with or without a byte-order mark, and with any line ending."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8; save the file as UTF-8") from None
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file") from None
    except OSError as error:
        raise InputError(f"{path}: it can't be read ({error.strerror})") from None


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


def visible_files(folder: Path) -> list[Path]:
    """The files in and below a folder, without the hidden ones that systems and editors leave."""
    found = []
    for path in sorted(folder.iterdir()):
        if not path.name.startswith((".", "__MACOSX")):
            found += visible_files(path) if path.is_dir() else [path]
    return found
