"""Plain text: the whole file is one transcript."""

from pathlib import Path

from csbench.formats.document import Document, whole_file
from csbench.records import Transcript


def read(text: str, path: Path, problems: list[str]) -> list[Document]:
    return [whole_file(path, Transcript(" ".join(text.split())))]
