"""A folder for each scenario, each with its own manifest, as in Krisp's voice-isolation dataset."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from csbench.errors import InputError, first_few
from csbench.formats.datasets.manifest import read_manifest
from csbench.formats.files import plain_name
from csbench.formats.folders import is_audio
from csbench.records import Clip

log = logging.getLogger("csbench")


def read_scenarios(
    folder: Path, manifests: Sequence[Path], files: Sequence[Path], problems: list[str]
) -> list[Clip]:
    """Read every manifest, and give each clip its folder's name as the field `scenario`.

    An id that is used in several folders gets the folder in front of it.
    """
    homes: dict[Path, Path] = {}
    for manifest in manifests:
        if (first := homes.setdefault(manifest.parent, manifest)) != manifest:
            raise InputError(f"{first.parent}: it holds {first.name} and {manifest.name}; keep one")
    found = [
        (home.relative_to(folder), clip)
        for home, manifest in homes.items()
        for clip in read_manifest(manifest, problems)
    ]
    unlisted = {f.parent for f in files if is_audio(f.name) and homes.keys().isdisjoint(f.parents)}
    listed = {home.resolve() for home in {Path(clip.source.path).parent for _, clip in found}}
    if left := sorted(str(home) for home in unlisted if home.resolve() not in listed):
        log.warning("No manifest lists the audio in %s, so it is left out.", first_few(left))

    uses = Counter(clip_id for _, clip_id in {(home, clip.id) for home, clip in found})
    clips = []
    for home, clip in found:
        is_named = any(plain_name(name) == "scenario" for name in clip.fields)
        fields = clip.fields if is_named else {"scenario": home.name, **clip.fields}
        clip_id = clip.id if uses[clip.id] == 1 else f"{home.as_posix()}/{clip.id}"
        clips.append(replace(clip, id=clip_id, fields=fields))
    return clips
