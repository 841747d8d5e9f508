"""Every metric and report, for transcripts that the user already has."""

import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

import msgspec

from csbench.api import AnyPath
from csbench.api.config import load_config
from csbench.api.scoring_options import ScoringOptions, scoring_settings, side_by_side
from csbench.api.texts import as_transcript
from csbench.errors import DatasetError, InputError, counted, first_few
from csbench.formats.transcripts.read import Document, read_transcripts
from csbench.records import Transcript, Trial
from csbench.report.analysis import Analysis
from csbench.report.grouping import Grouping
from csbench.report.summary import Provenance, Summary, TrialResult
from csbench.runner.bulk import BulkScorer
from csbench.scoring.languages import languages_of
from csbench.scoring.scorer import Scorer
from csbench.storage.views import timestamp
from csbench.text.alignment import Alignment
from csbench.text.languages import language_codes
from csbench.version import __version__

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
    """Score each hypothesis against the reference, pairing by id. `output` gets the reports."""
    return Comparing(reference, hypotheses, languages, output, config, **options).summary


class Comparing:
    """A comparison, which keeps its texts so that their alignments can be shown."""

    def __init__(
        self,
        reference: Source,
        hypotheses: Sequence[Source],
        languages: str | Sequence[str],
        output: AnyPath | None,
        config: AnyPath | None,
        **options: Unpack[ScoringOptions],
    ) -> None:
        settings = scoring_settings(options, load_config(config))
        if output or settings.normalizers[0] == "spoken":
            settings = side_by_side(settings)
        self._scorer = Scorer(settings)
        self._languages = language_codes(languages)
        with BulkScorer(settings) as bulk:
            bulk.expect(sum(map(_size, [reference, *hypotheses])))
            problems: list[str] = []
            self._references = _read(reference, problems, hypothesis=False)
            sources = dict(zip(_names(hypotheses), hypotheses, strict=True))
            read = {name: _read(each, problems, hypothesis=True) for name, each in sources.items()}
            if problems:
                raise DatasetError(problems)
            if self._languages:
                self._references = {
                    key: msgspec.structs.replace(each, languages=self._languages)
                    for key, each in self._references.items()
                }
            grouping = Grouping(self._references.values(), settings)
            self._heard = {name: self._paired(name, each) for name, each in read.items()}
            trials = self._trials(bulk)
        folder = Path(output).absolute() if output else None
        self.summary = Analysis(trials, grouping, {}, self._provenance(reference)).summary(folder)
        if folder:
            self._write(folder)

    def alignment(self, trial: Trial) -> Alignment:
        reference, heard = self._references[trial.clip_id], self._heard[trial.provider]
        said = reference.transcript
        return self._scorer.align(said, heard[trial.clip_id], reference.languages)[0].alignment

    def _write(self, folder: Path) -> None:
        from csbench.report.evidence import Evidence
        from csbench.report.html.page import PageOptions
        from csbench.report.write import claim_folder, write_reports

        references, heard = self._references, self._heard

        def transcripts(trials: Sequence[Trial]) -> list[Transcript | None]:
            return [heard[each.provider].get(each.clip_id) for each in trials]

        evidence = Evidence(
            lambda key: (references[key].transcript, references[key].languages),
            lambda trials: [each.text if each else None for each in transcripts(trials)],
            transcripts,
            lambda: self._scorer,
        )
        claim_folder(folder)
        write_reports(self.summary, evidence, folder, PageOptions())

    def _paired(self, name: str, documents: Mapping[str, Document]) -> dict[str, Transcript]:
        """Two single texts are a pair, if either has no id but its file's name."""
        references = self._references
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

    def _trials(self, bulk: BulkScorer) -> list[TrialResult]:
        references = self._references
        scores = bulk.score(
            [
                (
                    each.transcript,
                    [heard.get(key) for heard in self._heard.values()],
                    each.languages,
                )
                for key, each in references.items()
            ]
        )
        missing = "missing", "there is no transcript with this id"
        return [
            TrialResult(Trial(name, key), "answered", own[at], capabilities=_held(heard[key]))
            if key in heard
            else TrialResult(Trial(name, key), "failed", own[at], None, *missing)
            for at, (name, heard) in enumerate(self._heard.items())
            for key, own in zip(references, scores, strict=True)
        ]

    def _provenance(self, reference: Source) -> Provenance:
        documents = self._references.values()
        each = {languages_of(document.transcript, document.languages) for document in documents}
        languages = tuple(sorted({code for codes in each for code in codes}))
        return Provenance(
            csbench=__version__,
            generated_at=timestamp(time.time()),
            dataset="reference" if isinstance(reference, Mapping) else _names([reference])[0],
            clips=len(documents),
            audio_seconds=None,
            languages=languages,
            synthetic_clips=0,
            scoring=self._scorer.signed(languages),
            providers=[],
        )


def _held(transcript: Transcript) -> tuple[str, ...]:
    is_annotated = transcript.segments or transcript.turns or transcript.languages
    return tuple(transcript.capabilities()) if is_annotated else ()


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
