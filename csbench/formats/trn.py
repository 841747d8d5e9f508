"""sclite's TRN: `the words (id)` on each line."""

from pathlib import Path

from csbench.formats.document import Document
from csbench.formats.files import numbered_lines
from csbench.formats.nist import first_alternatives
from csbench.records import Transcript


def read(text: str, path: Path, problems: list[str]) -> list[Document]:
    documents, file = [], str(path)
    for number, line in numbered_lines(text):
        if line.startswith(";;"):
            continue
        if found := split(line):
            transcript = Transcript(first_alternatives(found[1]))
            documents.append(Document(found[0], transcript, origin=f"{file}:{number}"))
        else:
            problems.append(f"{file}:{number}: a TRN line ends with its id, as in: hello (utt-1)")
    return documents


def split(line: str) -> tuple[str, str] | None:
    """A line's id and its words."""
    words, bracket, rest = line.rstrip().rpartition("(")
    inside = rest[:-1].split()
    if not (bracket and inside and rest.endswith(")")):
        return None
    if len(inside) == 2 and inside[1].startswith("-"):  # Sphinx adds its score, and its own marks
        inside.pop()
    return " ".join(inside), words.strip().removeprefix("<s>").removesuffix("</s>").strip()
