"""A dataset: the manifest's clips, each with its reference."""

import unicodedata
from pathlib import Path

import msgspec

from csbench.formats.ground_truth import read_ground_truth
from csbench.formats.manifest import read_manifest
from csbench.formats.transcripts import transcript_files
from csbench.records import Clip


def read_dataset(manifest: Path, ground_truth: Path | None, problems: list[str]) -> list[Clip]:
    """Read all that can be read, and add whatever is wrong to `problems`.

    References come from `ground_truth`, or else from `ground-truth/` beside the manifest. A file
    there outranks text in the manifest.
    """
    clips: dict[str, Clip] = {}
    repeats = []
    for clip in read_manifest(manifest, problems):
        clip = msgspec.structs.replace(clip, id=unicodedata.normalize("NFC", clip.id))
        first = clips.setdefault(clip.id, clip)
        if first is not clip:
            problems.append(f"{clip.origin}: duplicate id {clip.id!r}, first at {first.origin}")
            repeats.append(clip)
    if not clips and not problems:
        problems.append(f"{manifest}: it lists no clips")

    beside = manifest.parent / "ground-truth"
    if ground_truth or (beside.is_dir() and transcript_files(beside)):
        for clip_id, reference in read_ground_truth(
            ground_truth or beside, clips, problems
        ).items():
            clips[clip_id] = msgspec.structs.replace(clips[clip_id], reference=reference.transcript)
    return [*clips.values(), *repeats]  # the repeats' audio is still worth checking
