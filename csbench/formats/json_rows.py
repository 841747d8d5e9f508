"""JSON with an object for each clip: a list of them, one on each line, or a single one."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from csbench.errors import InputError
from csbench.formats.files import numbered_lines, parse_json


def rows(text: str, path: Path, problems: list[str]) -> Iterator[tuple[str, object]]:
    """Each row's place and its value."""
    file = str(path)
    if not _has_a_row_per_line(text, path):
        whole = parse_json(text, path)
        if isinstance(whole, list):
            yield from ((f"{file}: entry {number}", row) for number, row in enumerate(whole, 1))
        else:
            yield file, whole
        return
    decode = msgspec.json.Decoder().decode
    for number, line in numbered_lines(text):
        try:
            try:
                yield f"{file}:{number}", decode(line)
            except (msgspec.DecodeError, RecursionError):
                parse_json(line, path, number)  # which words the error
        except InputError as error:
            problems.append(str(error))


def _has_a_row_per_line(text: str, path: Path) -> bool:
    """NeMo calls its JSON Lines `.json`. Lines of one long value are indented, or left open."""
    lines = [line.rstrip() for line in text.lstrip().split("\n", 20)[:20] if line.strip()]
    if not lines or lines[0].startswith("["):
        return not lines
    if path.suffix.lower() != ".json" and lines[0] != "{":
        return True
    whole = [line.startswith("{") and line.endswith("}") for line in lines]
    return (whole[0] and lines[0].count("{") == lines[0].count("}")) or 2 * sum(whole) > len(lines)
