"""A folder of references, paired with clips by id."""

import unicodedata
from collections.abc import Collection
from pathlib import Path

from csbench.errors import InputError
from csbench.formats.files import visible_files
from csbench.formats.transcript_json import read_transcript_json
from csbench.records import Transcript


def read_ground_truth(
    folder: Path, clip_ids: Collection[str], problems: list[str]
) -> dict[str, Transcript]:
    """The references by clip id. Whatever is wrong with them is added to `problems`."""
    if not folder.is_dir():
        problems.append(f"{folder}: there is no such folder of references")
        return {}
    references: dict[str, Transcript] = {}
    found_in: dict[str, Path] = {}
    for path in visible_files(folder):
        if path.suffix.lower() != ".json":
            continue
        try:
            clip_id, transcript = read_transcript_json(path)
        except InputError as error:
            problems.append(str(error))
            continue
        clip_id = unicodedata.normalize("NFC", clip_id)
        if clip_id in found_in:
            problems.append(f"{path}: {clip_id!r} already has a reference, {found_in[clip_id]}")
        elif clip_id not in clip_ids:
            problems.append(f"{path}: the id {clip_id!r} matches no clip in the manifest")
        else:
            references[clip_id], found_in[clip_id] = transcript, path
    return references
