"""Files with a clip on each line and no ids, as jiwer takes them."""

from pathlib import Path

from csbench.errors import InputError, counted
from csbench.formats.files import TextFile
from csbench.formats.limits import check_length
from csbench.formats.options import current_reading
from csbench.formats.transcripts.document import Document
from csbench.formats.transcripts.read import format_of
from csbench.formats.transcripts.rows import spoken

_SAMPLE = 100  # lines
_ALIKE = 70  # per cent of two lines' characters


def read_lines(path: Path, *, hypothesis: bool = False) -> dict[str, Document]:
    """Return a document for each line, under its number. A blank reference is a missing one."""
    if format_of(path) not in ("txt", "plain", "kaldi", None) or path.is_dir():
        raise InputError(f"{path}: --lines is for files of plain text, with a clip on each line")
    lines = [line.strip() for line in TextFile(path).lines()]
    documents = {}
    for number, line in enumerate(lines if lines[-1] else lines[:-1], 1):
        check_length(len(line), where := f"{path}:{number}")
        if line or hypothesis:
            documents[str(number)] = Document(str(number), spoken(line), origin=where)
        else:
            current_reading().blank.append(str(number))
    return documents


def paired_lines(
    references: dict[str, Document], blank: list[str], heard: dict[str, Document], path: Path
) -> dict[str, Document]:
    """Return the hypotheses less any blank lines at the end. Raise InputError if a line is lost.

    One missing line would shift all that follow it onto the wrong references.
    """
    needed, most = max(map(int, references)), len(references) + len(blank)
    filled = max((int(key) for key, each in heard.items() if each.transcript.text), default=0)
    if len(heard) < needed or filled > most:
        raise InputError(
            f"{path}: it has {counted(max(filled, min(len(heard), needed)), 'line')} and the "
            f"reference has {needed:,}, so they can't be paired. Leave a blank line for a clip "
            "in which nothing was heard"
        )
    return {key: each for key, each in heard.items() if int(key) <= max(needed, filled)}


def check_not_aligned(reference: Path, hypothesis: Path) -> None:
    """Raise InputError if two files that were each read as one text could be a clip to a line."""
    if not all(format_of(path) == "txt" and path.is_file() for path in (reference, hypothesis)):
        return
    files = ["\n".join(TextFile(path).lines()).strip() for path in (reference, hypothesis)]
    said, heard = ([*filter(str.strip, text.lower().split("\n"))] for text in files)
    if min(text.count("\n") for text in files) == 0:
        return
    if (
        len(said) == len(heard)
        or files[0].count("\n") == files[1].count("\n")
        or _alike(said, heard)
    ):
        raise InputError(
            f"is each line of {reference} ({len(said):,} lines) and {hypothesis} ({len(heard):,}) "
            "a clip of its own? If so, say --lines. If each file is one transcript, say --no-lines"
        )


def _alike(said: list[str], heard: list[str]) -> bool:
    """Tell whether most of the first lines have a near copy on the other side."""
    from rapidfuzz.fuzz import ratio

    fewer, more = sorted(
        ([line[:500] for line in each[:_SAMPLE]] for each in (said, heard)), key=len
    )
    return 2 * sum(any(ratio(line, other) >= _ALIKE for other in fewer) for line in more) > len(
        more
    )
