"""sclite's TRN: `the words (id)` on each line."""

from csbench.formats.files import TextFile
from csbench.formats.transcripts.document import Document
from csbench.formats.transcripts.nist import first_alternatives
from csbench.records import Transcript


def read(file: TextFile, problems: list[str]) -> list[Document]:
    documents = []
    for number, line in file.numbered_lines():
        if line.startswith(";;"):
            continue
        where = f"{file.name}:{number}"
        if found := split(line):
            transcript = Transcript(first_alternatives(found[1]))
            documents.append(Document(found[0], transcript, origin=where))
        else:
            problems.append(f"{where}: a TRN line ends with its id, as in: hello (utt-1)")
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
