"""Keeping a results folder's copy of the dataset in step with the user's files."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from csbench.audio.identity import file_hash, source_hash
from csbench.errors import AudioError, DatasetError, InputError, counted, first_few
from csbench.files import relative_path
from csbench.formats.datasets.ground_truth import paired, read_ground_truth, updated
from csbench.formats.datasets.read import locate, read_dataset
from csbench.records import AudioInfo, Clip, Record, Transcript
from csbench.storage.results import Results
from csbench.storage.rows import StoredClip

log = logging.getLogger("csbench")


class Origin(Record, frozen=True):
    """Where the dataset was read from, relative to the results folder, or its name on a hub."""

    manifest: str
    ground_truth: str | None


def adopt_dataset(
    results: Results,
    clips: Sequence[Clip],
    audio: Mapping[str, AudioInfo],
    manifest: Path,
    ground_truth: Path | None,
) -> None:
    """Make these clips the folder's dataset, unless it holds the results of another."""
    home = results.folder.resolve()
    origin = Origin(
        _place(locate(manifest), home),
        relative_path(ground_truth.resolve(), home) if ground_truth else None,
    )
    stored = (
        StoredClip(
            clip.id,
            audio[clip.id].hash,
            audio[clip.id].duration_ms,
            msgspec.structs.replace(clip.source, path=relative_path(clip.source.path, home)),
            clip.languages,
            clip.fields,
            clip.reference,
        )
        for clip in clips
    )
    now = {clip.id: audio[clip.id].hash for clip in clips}
    before = results.setting("dataset", Origin)
    if before and not _same_dataset(results.clips, now, before.manifest == origin.manifest):
        raise InputError(
            f"{results.folder} holds the results of a different dataset "
            f"({_source(before, home)}). Give this one a folder of its own "
            "with --output DIR; whatever is cached will not be requested again"
        )
    if gone := sorted(results.clips.keys() - audio.keys()):
        log.info("No longer in the manifest, so dropped from the results: %s.", first_few(gone))
    results.set_clips(stored)
    results.set_setting("dataset", origin)


def _place(source: Path | str, home: Path) -> str:
    return source if isinstance(source, str) else relative_path(source.resolve(), home)


def _source(origin: Origin, home: Path) -> Path | str:
    on_hub = origin.manifest.startswith("hf:")
    return origin.manifest if on_hub else (home / origin.manifest).resolve()


def _same_dataset(old: Mapping[str, StoredClip], new: Mapping[str, str], in_place: bool) -> bool:
    """An edited manifest keeps some clip. A moved one keeps every clip, and most of the audio.

    `new` gives each clip's audio hash.
    """
    hashes = set(new.values())
    kept = (clip.id in new or clip.audio_hash in hashes for clip in old.values())
    if in_place:
        return any(kept)
    return all(kept) and 2 * sum(clip.audio_hash in hashes for clip in old.values()) > len(old)


def update_references(results: Results, ground_truth: Path | None) -> None:
    """Take references from `ground_truth`, or else from where they were last read, if it is there.

    A clip that has none there keeps the one that the results hold. A hub is never asked.
    """
    origin = results.setting("dataset", Origin)
    if origin is None:
        return
    home = results.folder.resolve()
    problems: list[str] = []
    references = {}
    if ground_truth:
        references = _given(results.clips, ground_truth, problems)
        origin = Origin(origin.manifest, relative_path(ground_truth.resolve(), home))
        kept = [c.id for c in results.clips.values() if c.reference and c.id not in references]
        if kept and not problems:
            log.info("Not in %s, so keeping their references: %s.", ground_truth, first_few(kept))
    else:
        truth = (home / origin.ground_truth).resolve() if origin.ground_truth else None
        source = _source(origin, home)
        if isinstance(source, Path) and source.exists() and (truth is None or truth.exists()):
            references = _edited(results.clips, read_dataset(source, truth, problems))
        elif truth and truth.exists():
            references = _given(results.clips, truth, problems)
    if problems:
        raise DatasetError(problems)
    if references:
        results.set_clips(
            msgspec.structs.replace(clip, reference=updated(clip.reference, references[clip.id]))
            if clip.id in references
            else clip
            for clip in results.clips.values()
        )
    results.set_setting("dataset", origin)


def _given(
    stored: Mapping[str, StoredClip], ground_truth: Path, problems: list[str]
) -> dict[str, Transcript]:
    documents = paired(stored, read_ground_truth(ground_truth, problems), problems)
    return {clip_id: document.transcript for clip_id, document in documents.items()}


def _edited(stored: Mapping[str, StoredClip], clips: Sequence[Clip]) -> dict[str, Transcript]:
    """The references that have changed, less those that now describe other audio."""
    edited, replaced = {}, []
    hash_of = cache(file_hash)  # one long recording can hold thousands of clips
    for clip in clips:
        old = stored.get(clip.id)
        if old and clip.reference and updated(old.reference, clip.reference) != old.reference:
            with suppress(AudioError):
                if source_hash(clip.source, hash_of(clip.source.path)) != old.audio_hash:
                    replaced.append(clip.id)
                    continue
            edited[clip.id] = clip.reference
    if edited:
        log.info("Read %s.", counted(len(edited), "new or changed reference"))
    if replaced:
        log.warning("Their audio has changed too, so use `run` for: %s.", first_few(replaced))
    return edited
