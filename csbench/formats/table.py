"""CSV and TSV, as programs and spreadsheets write them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from csbench.errors import InputError
from csbench.formats.columns import field_of, header_key, listed
from csbench.formats.files import TextFile
from csbench.formats.folders import is_audio
from csbench.formats.ids import could_be_id
from csbench.formats.limits import LONGEST_LINE
from csbench.formats.options import current_reading
from csbench.formats.row import Cells
from csbench.formats.workbook import WORKBOOKS, read_sheets
from csbench.records import Json

_KEYS, _TEXTS = {"id", "audio"}, {"text", "hypothesis"}
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_FORMULA_ERRORS = ("#N/A", "#REF!", "#NAME?", "#VALUE!")  # a look-up that found no text
_HEADER_WITHIN = 20  # lines

Body = Iterable[tuple[int, list[str]]]
"""The number of each row's first line, and its cells."""


def rows(file: TextFile, problems: list[str]) -> Iterator[tuple[str, Json]]:
    """Yield each row's place, and its cells by column. A row with a blank cell is a `Cells`."""
    body: Body
    if file.path.suffix.lower() in WORKBOOKS:
        separator, (names, body) = "", _sheet(file)
    elif first_lines := file.first_lines(_HEADER_WITHIN):
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))  # a cell can hold a call
        candidates = [
            (number, separator, [cell.strip() for cell in _split(line, separator)])
            for number, line in first_lines
            for separator in "\t,;|"
        ]
        skipped, separator, names = _header(candidates, file.name)
        body = _cells(file, skipped, separator, len(names))
    else:
        return
    width = len(names)
    texts = [at for at, name in enumerate(names) if _fields([name]) & _TEXTS]
    for number, cells in body:
        cells = [*map(str.strip, cells)]
        if not any(cells) or cells == names:
            continue
        if len(cells) != width:
            if any(cells[width:]) or len(cells) <= max(texts, default=0):
                fix = f". Put a text that holds {separator!r} in double quotes" if separator else ""
                problems.append(
                    f"{file.name}:{number}: expected {width} cells, not {len(cells)}{fix}"
                )
                continue
            cells = cells[:width] + [""] * (width - len(cells))
        for at in texts:
            if cells[at] in _FORMULA_ERRORS:
                cells[at] = ""
        row: Json
        if "" in cells:
            row = Cells(zip(names, [cell or None for cell in cells], strict=False))
        elif width == 2:  # zip is slow, so the usual pair of columns does without it
            row = {names[0]: cells[0], names[1]: cells[1]}
        else:
            row = dict(zip(names, cells, strict=False))
        yield f"{file.name}:{number}", row


def _sheet(file: TextFile) -> tuple[list[str], Body]:
    """Return the columns' names and the rows of the one sheet in a workbook that lists clips."""
    sheets = {
        name: [(number, cells) for number, cells in enumerate(sheet, 1) if any(cells)]
        for name, sheet in read_sheets(Path(file.name)).items()
    }
    scores = {
        name: max(_header_score(cells) for _, cells in sheet[:_HEADER_WITHIN])
        for name, sheet in sheets.items()
        if sheet
    }
    if not scores:
        return [], []
    name, *others = [name for name, score in scores.items() if score == max(scores.values())]
    if others and scores[name]:
        raise InputError(
            f"{file.name}: the sheets {listed([name, *others])} could each list the clips. "
            "Hide or delete all but one"
        )
    if len(scores) > 1:
        current_reading().remarks[f"{file.name} is read from its sheet {name!r}."] = None
    candidates = [(number, "", cells) for number, cells in sheets[name][:_HEADER_WITHIN]]
    skipped, _, names = _header(candidates, file.name)
    return names, (row for row in sheets[name] if row[0] > skipped)


def _header(candidates: list[tuple[int, str, list[str]]], file: str) -> tuple[int, str, list[str]]:
    """Return how many lines come before the rows, the separator, and the columns' names.

    `candidates` are the first lines, split at each separator.
    """
    number, separator, names = max(candidates, key=lambda found: _header_score(found[2]))
    if _header_score(names):
        names = [name or f"column {index}" for index, name in enumerate(names, 1)]
        uses = Counter(map(header_key, names))
        if twice := [name for name in names if uses[header_key(name)] > 1 and _fields([name])]:
            raise InputError(f"{file}:{number}: two columns are named {twice[0]!r}")
        return number, separator, names
    for number, separator, cells in candidates:
        is_pair = number == candidates[0][0] and len(cells) > 1 and not any(cells[2:])
        if is_pair and could_be_id(cells[0]) and not _fields(cells) & _TEXTS:
            return number - 1, separator, ["path" if is_audio(cells[0]) else "id", "text"]
    number, _, names = max(
        candidates, key=lambda found: (bool(_fields(found[2])), sum(map(bool, found[2])))
    )
    raise InputError(
        f"{file}:{number}: expected a header that names the audio or the id, as path,text and "
        f"id,text do. If it is {listed(filter(None, names))}, say which column is which, with "
        "--column audio=HEADER or --column id=HEADER"
    )


def is_header(line: str) -> bool:
    """Tell whether a line names an id or an audio column, and one more that csbench knows."""
    return _header_score(re.split(r"[\t,;|]", line.replace('"', ""))) == 2


def _header_score(cells: list[str]) -> int:
    """Rate from 0 to 2 how like a header a line is. One names an id or an audio file at least."""
    known = [fields for cell in cells if (fields := _fields([cell]) & (_KEYS | _TEXTS))]
    return min(len(known), 2) if any(fields & _KEYS for fields in known) else 0


def _fields(cells: list[str]) -> set[str]:
    """Return the fields that these would give as headers."""
    short = [cell for cell in cells if 0 < len(cell) < 200]
    keys, chosen = set(map(header_key, short)), current_reading().columns
    named = {field for field, header in chosen.items() if header_key(header) in keys}
    return named.union(filter(None, map(field_of, short)))


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _cells(file: TextFile, skipped: int, separator: str, width: int) -> Body:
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
