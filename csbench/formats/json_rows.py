"""JSON with an object for each clip: a list of them, one on each line, or a single one."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from csbench.errors import InputError
from csbench.formats.files import TextFile
from csbench.formats.limits import DEEPEST, LARGEST_ROWS, too_deep
from csbench.formats.spool import Spool

_BEFORE_ENTRY = re.compile(rb"\s*[\[,]\s*")
_HINTS = {
    r"-?(NaN|Infinity)": "JSON has no NaN or Infinity, so write null",
    r"//|/\*|#": "JSON has no comments",
    r"'": "JSON's quotation marks are double",
}
_any, _raw_list = msgspec.json.Decoder(), msgspec.json.Decoder(list[msgspec.Raw])


def rows(file: TextFile, problems: list[str]) -> Iterator[tuple[str, object]]:
    """Yield each row's place and its value. A row that isn't valid is added to `problems`."""
    if file.start().startswith("["):
        yield from _listed(file, problems)
    elif _has_a_row_per_line(file):
        for number, line in enumerate(file.lines(longest=LARGEST_ROWS), 1):
            try:
                if line.strip():
                    yield f"{file.name}:{number}", decode(line, file.name, number)
            except InputError as error:
                problems.append(str(error))
    else:
        yield file.name, decode("".join(file.blocks()), file.name)


def decode(text: str, name: str, line: int = 1) -> Any:
    """Decode JSON, or raise an InputError that gives the file's `name` and the line in it.

    `line` is where the text starts in that file.
    """
    try:
        value = _any.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _explained(error, text.encode(), name, line) from None
    if len(text) > 2 * DEEPEST and text.count("[") + text.count("{") > DEEPEST:
        _check_depth(value, f"{name}:{line}")
    return value


def _listed(file: TextFile, problems: list[str]) -> Iterator[tuple[str, object]]:
    """Decode a list's entries one by one: a million objects at once would take gigabytes."""
    for number, (line, entry) in enumerate(Spool(tuple[int, str], _entries(file)), 1):
        try:
            yield f"{file.name}:{line}: entry {number}", decode(entry, file.name, line)
        except InputError as error:
            problems.append(str(error))


def _entries(file: TextFile) -> Iterator[tuple[int, str]]:
    """Yield the first line and the JSON of each entry of a list, if the whole list is valid."""
    data, line, end = bytearray(), 1, 0
    for block in file.blocks():
        data += block.encode()
    try:
        entries = _raw_list.decode(data)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _explained(error, data, file.name, line) from None
    for size in map(len, entries):
        gap = _BEFORE_ENTRY.match(data, end)
        assert gap
        line, end = line + gap[0].count(b"\n"), gap.end() + size
        yield line, (entry := data[gap.end() : end].decode())
        line += entry.count("\n")


def _has_a_row_per_line(file: TextFile) -> bool:
    """Tell JSON Lines from one value on many lines, which are indented or left open.

    The extension can't decide it, because NeMo calls its JSON Lines `.json`.
    """
    lines = [line.rstrip() for _, line in file.first_lines(20, LARGEST_ROWS)]
    if not lines:
        return True
    lines[0] = lines[0].lstrip()
    if file.path.suffix.lower() != ".json" and lines[0] != "{":
        return True
    whole = [line.startswith("{") and line.endswith("}") for line in lines]
    return (whole[0] and lines[0].count("{") == lines[0].count("}")) or 2 * sum(whole) > len(lines)


def _check_depth(value: object, where: str) -> None:
    """Refuse a value that was decoded, but is too deep to store or to send to a worker."""
    level = [value]
    for _ in range(DEEPEST):
        level = [
            inner
            for outer in level
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if type(inner) is dict or type(inner) is list
        ]
    if level:
        raise too_deep(where)


def _explained(error: Exception, data: bytes | bytearray, name: str, line: int) -> InputError:
    if isinstance(error, RecursionError):
        return too_deep(f"{name}:{line}")
    reason = str(error).removeprefix("JSON is malformed: ")
    if found := re.fullmatch(r"(.*) \(byte (\d+)\)", reason):
        at = int(found[2])
        line += data.count(b"\n", 0, at)
        there = data[at : at + 20].decode(errors="ignore").partition("\n")[0]
        hints = (hint for start, hint in _HINTS.items() if re.match(start, there))
        reason = f"{found[1]}, at {there!r}" if there.strip() else found[1]
        reason = "; ".join([reason, *hints])
    elif not isinstance(error, msgspec.ValidationError):  # it ends too soon
        line += data.rstrip().count(b"\n")
    return InputError(f"{name}:{line}: this is not valid JSON ({reason})")
