"""A dataset in any layout: its clips, each with its reference."""

import glob
import os
import re
from pathlib import Path

import msgspec

from csbench.errors import InputError, first_few, is_unicode
from csbench.formats.datasets.audio_folder import read_audio_folder
from csbench.formats.datasets.ground_truth import add_references, read_ground_truth
from csbench.formats.datasets.hugging_face import read_hub, read_saved
from csbench.formats.datasets.kaldi_folder import read_kaldi_folder
from csbench.formats.datasets.manifest import read_manifest
from csbench.formats.datasets.scenario_folders import read_scenarios
from csbench.formats.files import reading
from csbench.formats.folders import is_audio, visible_files
from csbench.formats.ids import check_name, checked_id, duplicate_id
from csbench.formats.limits import check_length
from csbench.formats.problems import collecting
from csbench.formats.transcripts.read import transcript_files
from csbench.records import Clip

_GROUND_TRUTH = "ground-truth"
_MANIFEST = re.compile(r"(?i)(manifest|metadata)\.(jsonl?|[ct]sv)")
_KALDI_FILES = ("wav.scp", "text", "segments")
_OWN_FILES = ("results.sqlite", "cache.db")


def read_dataset(manifest: Path, ground_truth: Path | None, problems: list[str]) -> list[Clip]:
    """Read all that can be read, and add whatever is wrong to `problems`.

    References come from `ground_truth`, or else from `ground-truth/` beside the manifest. One
    there outranks the dataset's own text.
    """
    clips: list[Clip] = []
    repeats: list[Clip] = []
    with reading(manifest):
        source = locate(manifest)
        with collecting(problems, source) as found:
            clips, repeats = _checked(_read_clips(source, found), found)
            if not clips and not found:
                found.append(f"{source}: it lists no clips")
        if clips and (ground_truth := ground_truth or _references_beside(source)):
            add_references(clips, read_ground_truth(ground_truth, problems), problems)
    return clips + repeats  # their audio is still worth checking


def locate(manifest: Path) -> Path | str:
    """The file or folder that defines a dataset, however it was named, or its name on the hub."""
    if not manifest.exists():
        # A setting is joined to its config file's folder, so the name may come last in a path.
        on_hub = re.search(r"(?:^|/)(hf:.*)", manifest.as_posix())
        return on_hub[1] if on_hub else manifest
    if not manifest.is_dir():
        is_kaldi = manifest.name in _KALDI_FILES and (manifest.parent / "wav.scp").exists()
        return manifest.parent if is_kaldi else manifest
    listed = sorted(path.name for path in manifest.glob("*") if _MANIFEST.fullmatch(path.name))
    if len(listed) > 1:
        raise InputError(f"{manifest}: it holds {first_few(listed)}; name the one to read")
    return manifest / listed[0] if listed else manifest


def _references_beside(source: Path | str) -> Path | None:
    if isinstance(source, str) or is_audio(source.name):
        return None
    beside = (source if source.is_dir() else source.parent) / _GROUND_TRUTH
    return beside if beside.is_dir() and transcript_files(beside) else None


def _checked(clips: list[Clip], problems: list[str]) -> tuple[list[Clip], list[Clip]]:
    """The first clip with each id, and the others."""
    by_id: dict[str, Clip] = {}
    repeats = []
    for clip in clips:
        try:
            check_length(len(clip.reference.text) if clip.reference else 0, clip.origin)
            if not is_unicode(clip.source.path):  # the working folder's own name isn't kept
                check_name(os.path.relpath(clip.source.path), clip.origin)
            if (name := checked_id(clip.id, clip.origin)) != clip.id:
                clip = msgspec.structs.replace(clip, id=name)
            if (first := by_id.setdefault(name, clip)) is not clip:
                repeats.append(clip)
                raise duplicate_id(name, clip.origin, first.origin)
        except InputError as error:
            problems.append(str(error))
    return list(by_id.values()), repeats


def _read_clips(source: Path | str, problems: list[str]) -> list[Clip]:
    if isinstance(source, str):
        return read_hub(source, problems)
    if source.is_dir():
        return _read_folder(source, problems)
    if source.suffix.lower() == ".parquet" and source.exists():
        return read_saved(source, problems)
    if is_audio(source.name) and source.exists():
        namesakes = source.parent.glob(f"{glob.escape(source.stem)}.*")
        others = sorted(file for file in namesakes if not is_audio(file.name))
        return read_audio_folder(source.parent, [source, *others], problems)
    return read_manifest(source, problems)


def _read_folder(folder: Path, problems: list[str]) -> list[Clip]:
    if (folder / "wav.scp").exists():
        return read_kaldi_folder(folder, problems)
    if (folder / "clips").is_dir() and (folder / "validated.tsv").exists():
        raise InputError(f"{folder}: name one part of Common Voice, such as {folder / 'test.tsv'}")
    files = visible_files(folder)
    own = [folder / _GROUND_TRUTH, *(file.parent for file in files if file.name in _OWN_FILES)]
    files = [file for file in files if not any(map(file.is_relative_to, own))]
    # A metadata.json beside some audio more often describes it than lists it.
    manifests = [f for f in files if _MANIFEST.fullmatch(f.name) and f.name != "metadata.json"]
    if manifests:
        return read_scenarios(folder, manifests, files, problems)
    if any(is_audio(file.name) for file in files):
        return read_audio_folder(folder, files, problems)
    if any(file.suffix in (".parquet", ".arrow") for file in files):
        return read_saved(folder, problems)
    raise InputError(
        f"{folder}: it holds no audio, manifest.json, metadata.jsonl, metadata.csv, wav.scp or "
        "Parquet files"
    )
