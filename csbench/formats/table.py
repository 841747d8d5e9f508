"""CSV and TSV, as programs and spreadsheets write them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from csbench.errors import InputError
from csbench.formats.files import TextFile, plain_name
from csbench.formats.folders import is_audio
from csbench.formats.ids import could_be_id
from csbench.formats.limits import LONGEST_LINE
from csbench.formats.row import AUDIO, ID, PREDICTION, TEXT
from csbench.records import Json

_KEYS = frozenset(map(plain_name, (*ID, *AUDIO)))
_TEXTS = frozenset(map(plain_name, (*TEXT, *PREDICTION)))
_KNOWN = _KEYS | _TEXTS
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_HEADER_WITHIN = 20  # lines


def rows(file: TextFile, problems: list[str]) -> Iterator[tuple[str, Json]]:
    """Yield each row's place, and its cells by column. Empty cells are left out, except text."""
    if not (first_lines := file.first_lines(_HEADER_WITHIN)):
        return
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))  # a cell can hold a whole call
    skipped, separator, names = _header(first_lines, file.name)
    width = len(names)
    texts = {name for name in names if plain_name(name) in _TEXTS}
    for number, cells in _cells(file, skipped, separator, width):
        cells = [*map(str.strip, cells)]
        if not any(cells) or cells == names:
            continue
        # zip is slow, so the usual pair of columns does without it.
        is_pair = len(cells) == width == 2
        row = (
            {names[0]: cells[0], names[1]: cells[1]}
            if is_pair
            else dict(zip(names, cells, strict=False))
        )
        if len(cells) != width and (any(cells[width:]) or not texts <= row.keys()):
            problems.append(
                f"{file.name}:{number}: expected {width} cells, not {len(cells)}. "
                f"Put a text that holds {separator!r} in double quotes"
            )
            continue
        if "" in cells:
            row = {name: cell for name, cell in row.items() if cell or name in texts}
        yield f"{file.name}:{number}", row


def _header(lines: list[tuple[int, str]], file: str) -> tuple[int, str, list[str]]:
    """Return how many lines come before the rows, the separator, and the columns' names."""
    candidates = [
        (number, separator, [cell.strip() for cell in _split(line, separator)])
        for number, line in lines
        for separator in "\t,;|"
    ]
    number, separator, names = max(candidates, key=lambda found: _header_score(found[2]))
    if _header_score(names):
        names = [name or f"column {index}" for index, name in enumerate(names, 1)]
        uses = Counter(map(plain_name, names))
        if twice := [name for name in uses if name in _KNOWN and uses[name] > 1]:
            raise InputError(f"{file}:{number}: two columns are named {twice[0]!r}")
        return number, separator, names
    for number, separator, cells in candidates[:4]:
        if len(cells) > 1 and not any(cells[2:]) and could_be_id(cells[0]):
            return number - 1, separator, ["path" if is_audio(cells[0]) else "id", "text"]
    raise InputError(
        f"{file}:{candidates[0][0]}: expected a header that names the columns, "
        "such as id,text or path,text"
    )


def is_header(line: str) -> bool:
    """Tell whether a line names an id or an audio column, and one more that csbench knows."""
    return _header_score(re.split(r"[\t,;|]", line.replace('"', ""))) == 2


def _header_score(cells: list[str]) -> int:
    """Rate from 0 to 2 how like a header a line is. One names an id or an audio file at least."""
    names = set(map(plain_name, cells))
    return min(len(names & _KNOWN), 2) if names & _KEYS else 0


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _cells(
    file: TextFile, skipped: int, separator: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each row's first line, and its cells."""
    # Common Voice never quotes, so a sentence can open a quotation mark and not close it.
    ahead = filter(str.strip, islice(file.lines(keep=True), skipped, None))
    is_unquoted = separator == "\t" and all(line.count("\t") == width - 1 for line in ahead)
    body = islice(file.lines(), skipped, None)
    if is_unquoted:
        for number, line in enumerate(body, skipped + 1):
            cells = line.split("\t")
            yield number, list(map(_unquoted, cells)) if '"' in line else cells
        return
    # csv takes a space after a closing quotation mark for an error.
    padded = re.compile(rf'("(?<!"")(?:"")*) +(?=[{separator}]|$)')
    lines = ((padded.sub(r"\1", line) if '" ' in line else line) + "\n" for line in body)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        for cells in reader:
            yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{file.name}:{number}: its quotation marks don't pair up. Put the whole cell in "
            'double quotes, and write "" for each one inside it'
        ) from None


def _unquoted(cell: str) -> str:
    found = _QUOTED.fullmatch(cell)
    return found[1].replace('""', '"') if found else cell
