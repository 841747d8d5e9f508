"""What NIST's formats (TRN, STM, CTM and RTTM) have in common."""

import re
from collections.abc import Callable
from typing import TypeVar

from csbench.errors import InputError
from csbench.formats.files import TextFile

T = TypeVar("T")

_ALTERNATIVES = re.compile(r"\{([^{}/]*)/[^{}]*\}")


def by_recording(
    file: TextFile, problems: list[str], parse: Callable[[str, str], tuple[str, T] | None]
) -> list[tuple[str, list[T], str]]:
    """Each recording's id, what `parse` makes of its lines, and where the first of them is."""
    recordings: dict[str, tuple[str, list[T], str]] = {}
    for number, line in file.numbered_lines():
        where = f"{file.name}:{number}"
        try:
            found = None if line.lstrip().startswith((";;", "#")) else parse(line, where)
        except InputError as error:
            problems.append(str(error))
            continue
        if found:
            recordings.setdefault(found[0], (found[0], [], where))[1].append(found[1])
    return list(recordings.values())


def first_alternatives(words: str) -> str:
    """`{ um / uh / @ }` becomes `um`. An `@` stands for no word."""
    if "{" not in words:
        return words
    chosen = _ALTERNATIVES.sub(lambda found: f" {found[1]} ".replace(" @ ", " "), words)
    return " ".join(chosen.split())
