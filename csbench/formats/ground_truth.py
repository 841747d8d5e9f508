"""A file or folder of references, paired with clips by id."""

from collections.abc import Collection
from pathlib import Path

from csbench.formats.document import Document
from csbench.formats.files import without_audio_extension
from csbench.formats.transcripts import read_transcripts


def read_ground_truth(
    path: Path, clip_ids: Collection[str], problems: list[str]
) -> dict[str, Document]:
    """The references by clip id. Whatever is wrong with them is added to `problems`."""
    if not path.exists():
        problems.append(f"{path}: there is no such file or folder of references")
        return {}
    # `a` and `a.wav` name the same clip, unless the dataset has both.
    by_stem = {without_audio_extension(clip_id): clip_id for clip_id in clip_ids}
    references: dict[str, Document] = {}
    strays = []
    for name, document in read_transcripts(path, problems).items():
        clip_id = name if name in clip_ids else by_stem.get(without_audio_extension(name))
        if clip_id is None:
            strays.append(f"{document.origin}: the id {name!r} matches no clip in the manifest")
        elif (first := references.setdefault(clip_id, document)) is not document:
            problems.append(f"{document.origin}: {clip_id!r} has a reference in {first.origin}")
    problems += strays
    return references
