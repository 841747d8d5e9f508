"""Every metric and report, for transcripts that the user already has."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from csbench.api import AnyPath
from csbench.api.config import load_config
from csbench.api.publish import Summary, checked_scoring, publish
from csbench.api.scoring_options import (
    ScoringOptions,
    as_transcript,
    scoring_settings,
    side_by_side,
)
from csbench.errors import DatasetError, InputError, counted, first_few
from csbench.files import relative_path, storage_errors
from csbench.formats.transcripts.read import Document, read_transcripts
from csbench.records import Clip, Transcript
from csbench.runner.scoring import set_scoring
from csbench.runner.transcripts import PoolIfWorthIt, add_transcripts
from csbench.storage.clips import Origin
from csbench.storage.opening import holds_comparison, reserved, save_store, scratch_store
from csbench.storage.results import STORE, Results
from csbench.storage.views import protect_inputs
from csbench.text.languages import language_codes

log = logging.getLogger("csbench")

Source = AnyPath | Mapping[str, str | Transcript]
"""A file, a folder, or texts by id."""


def compare(
    reference: Source,
    *hypotheses: Source,
    languages: str | Sequence[str] = (),
    output: AnyPath | None = None,
    config: AnyPath | None = None,
    **options: Unpack[ScoringOptions],
) -> Summary:
    """Score transcripts that you already have against their references, and return a summary.

    Transcripts pair by id. A reference with no transcript counts as a failed trial.

    Args:
        reference: A file or a folder of transcripts, or a dictionary of texts by id.
        *hypotheses: One of the same for each system, which is named after its file or folder.
        languages: Those spoken, such as `"en,es"`. By default, the reference's own.
        output: A results folder to write, which `write_report`, `gate` and the rest can read.
        config: The settings file.
        **options: How to score: see `ScoringOptions`.

    >>> summary = compare({"a": "uno dos", "b": "tres"}, {"b": "3", "a": "uno"}, languages="es")
    >>> summary.systems[0].wer.errors, summary.systems[0].wer.reference_length
    (1, 3)
    """
    return compare_into_store(reference, hypotheses, languages, output, config, **options)[0]


def compare_into_store(
    reference: Source,
    hypotheses: Sequence[Source],
    languages: str | Sequence[str],
    output: AnyPath | None,
    config: AnyPath | None,
    **options: Unpack[ScoringOptions],
) -> tuple[Summary, Results]:
    """As `compare`, and return the store too, which has the texts."""
    settings = scoring_settings(options, load_config(config))
    if output or settings.normalizers[0] == "spoken":
        settings = side_by_side(settings)
    results = scratch_store(Path(output or "."))
    with PoolIfWorthIt(settings) as workers, storage_errors("the temporary folder"):
        workers.expect(sum(map(_size, [reference, *hypotheses])))
        clips, heard = _read_all(reference, hypotheses, language_codes(languages))
        set_scoring(results, settings, is_kept=bool(output))
        add_transcripts(results, clips, heard, settings, workers)
    del clips, heard
    results.set_setting("scoring", settings := checked_scoring(results, settings))
    results.set_setting("dataset", _origin(reference, results.folder))
    if not output:
        return replace(publish(results, settings, None), folder=None), results
    from csbench.report.write import ReportSettings

    with reserved(results.folder):
        if Results.exists(results.folder) and not holds_comparison(results.folder):
            raise InputError(f"{output} already holds {STORE}, from a run: choose another --output")
        sources = (each for each in [reference, *hypotheses] if not isinstance(each, Mapping))
        protect_inputs(results, *map(Path, sources))
        with storage_errors(f"the folder {output}"):
            save_store(results)
        return publish(results, settings, ReportSettings(reusable=False)), results


def _read_all(
    reference: Source, hypotheses: Sequence[Source], languages: tuple[str, ...]
) -> tuple[list[Clip], dict[str, dict[str, Transcript]]]:
    """The clips, and each system's transcripts by clip id."""
    problems: list[str] = []
    references = _read(reference, problems, hypothesis=False)
    sources = dict(zip(_names(hypotheses), hypotheses, strict=True))
    read = {name: _read(each, problems, hypothesis=True) for name, each in sources.items()}
    if problems:
        raise DatasetError(problems)
    clips = [
        Clip(
            key,
            languages=languages or each.languages,
            reference=each.transcript,
            fields=each.fields,
        )
        for key, each in references.items()
    ]
    return clips, {name: _paired(name, references, each) for name, each in read.items()}


def _origin(reference: Source, folder: Path) -> Origin:
    """`score` reads the references again from where they are."""
    if isinstance(reference, Mapping):
        return Origin("reference")
    place = relative_path(Path(reference).resolve(), folder.resolve())
    return Origin(_names([reference])[0], corrections=place)


def _paired(
    name: str, references: Mapping[str, Document], documents: Mapping[str, Document]
) -> dict[str, Transcript]:
    """Two single texts are a pair, if either has no id but its file's name."""
    if len(references) == len(documents) == 1:
        [said], [heard] = references.values(), documents.values()
        if said.named_after_file or heard.named_after_file:
            return {said.id: heard.transcript}
    if references.keys().isdisjoint(documents):
        raise InputError(
            f"no id of {name} ({first_few(documents)}) is in the reference "
            f"({first_few(references)})"
        )
    if references.keys() != documents.keys():
        for ids, fate in (
            (
                [key for key in references if key not in documents],
                "no transcript, so counted as failed",
            ),
            ([key for key in documents if key not in references], "no reference, so left out"),
        ):
            if ids:
                log.warning(
                    "%s: %s with %s: %s.", name, counted(len(ids), "id"), fate, first_few(ids)
                )
    return {key: each.transcript for key, each in documents.items()}


def _read(source: Source, problems: list[str], *, hypothesis: bool) -> dict[str, Document]:
    if isinstance(source, Mapping):
        return {key: Document(key, as_transcript(text)) for key, text in source.items()}
    return read_transcripts(Path(source), problems, hypothesis=hypothesis)


def _size(source: Source) -> int:
    """In bytes, roughly, and only where that is quick to tell."""
    return (
        Path(source).stat().st_size
        if not isinstance(source, Mapping) and Path(source).is_file()
        else 0
    )


def _names(sources: Sequence[Source]) -> list[str]:
    """Each is named after its file or folder, with as much of its path as tells them apart."""
    if not sources:
        raise InputError("there is no hypothesis to compare")
    paths = [
        Path(f"hypothesis {number}") if isinstance(source, Mapping) else Path(source).resolve()
        for number, source in enumerate(sources, 1)
    ]
    names = [path.name if path.is_dir() else path.stem for path in paths]
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        uses = Counter(names)
        names = [
            name if uses[name] == 1 else "/".join(path.parts[-depth:])
            for name, path in zip(names, paths, strict=True)
        ]
    if len(set(names)) < len(names):
        raise InputError("the same hypothesis is given twice")
    return names
