"""Writing a dataset's clips under conditions, as a dataset."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from csbench.api import AnyPath
from csbench.conditions.catalog import Catalog
from csbench.conditions.condition import Condition
from csbench.conditions.planner import Planner
from csbench.conditions.recipe import Recipe, digest
from csbench.conditions.render import render
from csbench.conditions.rendering import retime
from csbench.config import load_config
from csbench.errors import DatasetError, InputError, counted, first_few
from csbench.formats import audio_folder_export as export
from csbench.formats.dataset import read_dataset
from csbench.records import Clip, Json, Label, Record
from csbench.runner.check import check_audio
from csbench.storage.cache import Cache
from csbench.storage.files import pretty_json, storage_errors, write_file
from csbench.storage.names import FolderNames
from csbench.version import __version__
from csbench.workers import batches, cores, map_in_pool, process_pool

log = logging.getLogger("csbench")

_MARK = ".csbench-perturb"
_FILES_PER_NOTICE = 2048  # for each core: about half a minute


class Perturbed(Record, frozen=True):
    manifest: Path
    written: int
    left_out: int
    """Pairs of a clip and a condition that it can't take, such as TTS with no reference."""


class _Item(Record, frozen=True):
    clip: Clip
    condition: str
    recipe: Recipe
    stem: str
    """Its files' path below audio/ and ground-truth/."""


class _Outcome(Record, frozen=True):
    seconds: float
    time_scale: float | None
    labels: tuple[Label, ...]


async def perturb(
    manifest: AnyPath | None,
    conditions: str | Sequence[str],
    output: AnyPath,
    *,
    ground_truth: AnyPath | None = None,
    config: AnyPath | None = None,
    limit: int | None = None,
) -> Perturbed:
    """Write the clips under each condition. The arguments are those of `csbench perturb`.

    No file is ever replaced: `output` is new, empty, or holds an earlier try at the same work.
    """
    if limit is not None and limit < 1:
        raise InputError("limit must be at least 1")
    settings = load_config(config)
    folder = settings.path(output, "output")
    catalog = Catalog(settings.conditions, settings.folder, settings.enhancers)
    named = [conditions] if isinstance(conditions, str) else conditions
    selection = catalog.select(named, twins=False)
    for notice in selection.notices():
        log.info("%s", notice)
    problems: list[str] = []
    references = settings.optional_path(ground_truth, "ground_truth")
    clips = read_dataset(settings.path(manifest, "manifest"), references, problems)
    with process_pool() as pool:
        with tempfile.TemporaryDirectory() as scratch, Cache(Path(scratch)) as cache:
            audio = await check_audio(clips, cache, pool, problems)
        if problems:
            raise DatasetError(problems)
        planner = Planner(catalog, selection.conditions, clips, audio)
        items = _plan(planner, selection.conditions, clips[:limit])
        with storage_errors(str(folder)):
            _claim(folder, items)
            log.info("Rendering %s.", counted(len(items), "file"))
            home = folder.absolute() / "audio"
            jobs = [(item.recipe, home / f"{item.stem}.flac") for item in items]
            size = min(max(len(jobs) // (cores() * 8), 1), 128)
            outcomes: list[_Outcome] = []
            for some in batches(jobs, _FILES_PER_NOTICE * cores()):
                if outcomes:
                    log.info("Done %s.", f"{len(outcomes):,}")
                outcomes += await map_in_pool(pool, _render_to, some, size)
            _describe(folder, items, outcomes, catalog.settings.seed)
    left_out = len(clips[:limit]) * len(selection.conditions) - len(items)
    return Perturbed(folder / export.METADATA, len(items), left_out)


def _plan(planner: Planner, conditions: Sequence[Condition], clips: Sequence[Clip]) -> list[_Item]:
    folders, files = FolderNames(()), FolderNames(())
    homes = {each.name: export.unsplit(folders.claim(each.name)) for each in conditions}
    stems = {clip.id: export.unsplit(files.claim(clip.id)) for clip in clips}
    return [
        _Item(clip, name, recipe, f"{homes[name]}/{stems[clip.id]}")
        for clip, name, _, recipe in planner.recipes(conditions, clips)
    ]


def _claim(folder: Path, items: Sequence[_Item]) -> None:
    """Mark the folder with what is to be in it. Only the very same work may go on there."""
    clips = {item.clip.id: item.clip for item in items}.values()
    described = [(clip.id, clip.languages, clip.reference, clip.fields) for clip in clips]
    plan = digest([described, [(item.stem, item.recipe.hash) for item in items]]).encode()
    mark = folder / _MARK
    if mark.is_file() and mark.read_bytes() == plan:
        return
    folder.mkdir(parents=True, exist_ok=True)
    if held := sorted(path.name for path in folder.iterdir() if not path.name.startswith(".")):
        raise InputError(
            f"{folder} already holds {first_few(held)}. Give --output a new or empty folder"
        )
    write_file(mark, plan)


def _render_to(job: tuple[Recipe, Path]) -> _Outcome:
    from csbench.audio.encode import to_flac

    audio = render(job[0])
    _add(job[1], to_flac(audio.samples[None], audio.rate))
    return _Outcome(len(audio.samples) / audio.rate, audio.time_scale, audio.labels)


def _describe(
    folder: Path, items: Sequence[_Item], outcomes: Sequence[_Outcome], seed: int
) -> None:
    """The manifest comes last, so that a folder which has one is whole."""
    conditions = dict.fromkeys(item.condition for item in items)
    rows: list[Json] = []
    for item, outcome in zip(items, outcomes, strict=True):
        clip = item.clip
        clip_id = clip.id if len(conditions) == 1 else f"{clip.id}@{item.condition}"
        reference = clip.reference and retime(clip.reference, outcome.time_scale)
        if reference and (reference.segments or reference.turns):
            whole = {"audioId": clip_id, **msgspec.to_builtins(reference)}
            _add(folder / "ground-truth" / f"{item.stem}.json", pretty_json(whole))
        row = export.metadata_row(clip, clip_id, f"audio/{item.stem}.flac", reference)
        added = {"sourceId": clip.id, "condition": item.condition, "duration": outcome.seconds}
        labels = outcome.labels or (reference and reference.labels)
        rows.append(row | added | ({"voiceLabels": labels} if labels else {}))
    card = (
        f"{export.CARD_HEADER}\nMade by `csbench perturb` {__version__}, with seed {seed}, "
        f"under these conditions: {', '.join(f'`{name}`' for name in conditions)}.\n"
    )
    _add(folder / "README.md", card.encode())
    _add(folder / export.METADATA, export.metadata_lines(rows))


def _add(path: Path, data: bytes) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, data)
