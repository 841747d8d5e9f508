"""A dataset in any layout: its clips, each with its reference."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from csbench.errors import InputError, first_few, is_unicode
from csbench.formats.datasets.audio_folder import read_audio_folder
from csbench.formats.datasets.ground_truth import paired, read_ground_truth, with_reference
from csbench.formats.datasets.hugging_face import read_hub, read_saved
from csbench.formats.datasets.kaldi_folder import read_kaldi_folder
from csbench.formats.datasets.manifest import read_manifest
from csbench.formats.datasets.scenario_folders import read_scenarios
from csbench.formats.files import reading
from csbench.formats.folders import is_audio, visible_files
from csbench.formats.ids import check_name, checked_id, duplicate_id
from csbench.formats.limits import check_length
from csbench.formats.problems import collecting
from csbench.formats.spool import Spool
from csbench.formats.transcripts.read import Document, transcript_files
from csbench.records import Clip

_GROUND_TRUTH = "ground-truth"
_MANIFEST = re.compile(r"(?i)(manifest|metadata)\.(jsonl?|[ct]sv)")
_KALDI_FILES = ("wav.scp", "text", "segments")
_OWN_FILES = ("results.sqlite", "cache.db")


def iter_dataset(manifest: Path, ground_truth: Path | None, problems: list[str]) -> Iterator[Clip]:
    """Yield the clips that can be read, each id once, and add whatever is wrong to `problems`.

    References come from `ground_truth`, or else from `ground-truth/` beside the manifest. One
    there outranks the dataset's own text.

    The whole dataset is checked before the first clip is yielded. The clips wait in a temporary
    file, so only the references from `ground_truth` stay in memory.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     manifest = Path(folder, "manifest.csv")
    ...     _ = manifest.write_text("path,text\\na.wav,hello\\nb.wav,good day")
    ...     [(clip.id, clip.reference.text) for clip in iter_dataset(manifest, None, [])]
    [('a', 'hello'), ('b', 'good day')]
    """
    with reading(manifest):
        clips, references = _clips_and_references(locate(manifest), ground_truth, problems)
    for clip in clips:
        document = references.pop(clip.id, None)
        yield clip if document is None else with_reference(clip, document)


def read_dataset(manifest: Path, ground_truth: Path | None, problems: list[str]) -> list[Clip]:
    """Return the clips of `iter_dataset` as a list."""
    return list(iter_dataset(manifest, ground_truth, problems))


def locate(manifest: Path) -> Path | str:
    """Return the file or folder that defines a dataset, or its name on the hub."""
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


def _clips_and_references(
    source: Path | str, ground_truth: Path | None, problems: list[str]
) -> tuple[Iterable[Clip], dict[str, Document]]:
    clips: Iterable[Clip] = ()  # and none, if there are too many problems to read on
    origins: dict[str, str] = {}
    with collecting(problems, source) as found:
        clips = Spool(Clip, _checked(_read_clips(source, found), origins, found))
        if not origins and not found:
            found.append(f"{source}: it lists no clips")
    if clips and origins and (ground_truth := ground_truth or _references_beside(source)):
        return clips, paired(origins, read_ground_truth(ground_truth, problems), problems)
    return clips, {}


def _checked(clips: Iterable[Clip], origins: dict[str, str], problems: list[str]) -> Iterator[Clip]:
    """Yield the first valid clip with each id, and note in `origins` where it is listed."""
    for clip in clips:
        try:
            check_length(len(clip.reference.text) if clip.reference else 0, clip.origin)
            if not is_unicode(clip.source.path):  # the working folder's own name isn't kept
                check_name(os.path.relpath(clip.source.path), clip.origin)
            if (name := checked_id(clip.id, clip.origin)) in origins:
                raise duplicate_id(name, clip.origin, origins[name])
        except InputError as error:
            problems.append(str(error))
            continue
        origins[name] = clip.origin
        yield clip if name == clip.id else msgspec.structs.replace(clip, id=name)


def _read_clips(source: Path | str, problems: list[str]) -> Iterable[Clip]:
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


def _read_folder(folder: Path, problems: list[str]) -> Iterable[Clip]:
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
