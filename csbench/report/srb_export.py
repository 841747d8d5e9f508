"""Results in the files of Speech Robust Bench, under its names and with its columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from csbench.records import CLEAN, Trial
from csbench.report.rows import Cell, Row, clip_of, draw_of
from csbench.report.spreadsheet import Line, delimited
from csbench.scoring.scorer import Scorer
from csbench.scoring.scores import WER, Scores
from csbench.storage.files import storage_errors, write_file
from csbench.storage.names import FolderNames
from csbench.storage.results import Results

_UTTERANCE = ["id", "reference", "prediction", "wer", "cer"]
_SETTING = ["model", "augmentation", "severity", "dataset"]
_COLUMNS = {
    "collated_results_all_models.csv": [
        *("model", "dataset", "augmentation", "severity", "WER", "CER", "WED", "CED"),
        *("nwords", "nchars", "runid", "subset"),
    ],
    "collated_PertRob_results.csv": ["Unnamed: 0", *_UTTERANCE, "pert_idx", *_SETTING],
    "full_result_df.csv": [*_UTTERANCE, *_SETTING, "runid"],
}


def export_srb(
    results: Results, rows: Iterable[Row], scorer: Scorer, dataset: str, folder: Path
) -> None:
    """The first draw stands for a condition. In a stability table, copy 0 is the clean clip."""
    pooled: list[Line] = []
    drawn: list[Line] = []
    full: list[Line] = []
    model_folder, file_stem = cache(FolderNames(()).claim), cache(FolderNames(()).claim)
    clean: dict[str, list[Line]] = {}
    for row in sorted(rows, key=lambda row: row.key[1] != CLEAN):
        cells = list(row.ratios(WER))
        if not (first := [cell for cell in cells if not draw_of(cell)]):
            continue
        model, (key, severity) = row.key[0], _key_and_severity(row.key[1])
        setting = model, key, severity, dataset
        home = folder / "outputs" / model_folder(model) / FolderNames(()).claim(dataset)
        stem = file_stem(f"{key}-{severity}")

        lines = list(_utterances(results, scorer, row, first))
        _write(home / f"{stem}_0.tsv", _UTTERANCE, lines)
        full += [(*line, *setting, 0) for line in lines]
        total = Scores.total([row.scores[cell] for cell in first])
        assert total.wer and total.cer
        figures = zip(
            (total.wer.rate, *total.wer.ratio), (total.cer.rate, *total.cer.ratio), strict=True
        )
        pooled.append((model, dataset, key, severity, *chain(*figures), 0, None))
        if row.key[1] == CLEAN:
            clean[model] = lines
        elif len(cells) > len(first):
            every = zip(_utterances(results, scorer, row, cells), cells, strict=True)
            copies = [(*line, 0) for line in clean.get(model, [])]
            copies += [(*line, draw_of(cell) + 1) for line, cell in every]
            name = f"{stem}-pertEval_{len(first)}_{max(map(draw_of, cells)) + 2}_0.tsv"
            _write(home / name, [*_UTTERANCE, "pert_idx"], copies)
            drawn += [(number, *line, *setting) for number, line in enumerate(copies)]
    for (name, columns), lines in zip(_COLUMNS.items(), (pooled, drawn, full), strict=True):
        _write(folder / name, columns, lines)


def _key_and_severity(condition: str) -> tuple[str | None, int]:
    if condition == CLEAN:
        return None, 0
    found = re.fullmatch(r"([^:+]+):(\d+)", condition)
    return (found[1], int(found[2])) if found else (condition, 1)


def _utterances(
    results: Results, scorer: Scorer, row: Row, cells: Sequence[Cell]
) -> Iterator[Line]:
    """The texts are the normalised ones, as in the original."""
    trials = [Trial(row.key[0], clip_of(cell), row.key[1], draw_of(cell)) for cell in cells]
    for entry in results.entries(trials):
        clip = results.clips[entry.trial.clip_id]
        assert clip.reference
        scores, aligned = scorer.score(clip.reference, entry.transcript, clip.languages)
        assert scores.wer and scores.cer
        texts = " ".join(aligned.said), " ".join(aligned.heard)
        yield clip.id, *texts, scores.wer.rate, scores.cer.rate


def _write(path: Path, columns: Sequence[str], lines: Iterable[Line]) -> None:
    """With pandas' unnamed index first."""
    numbered = ((number, *line) for number, line in enumerate(lines))
    text = delimited([("", *columns), *numbered], "excel-tab" if path.suffix == ".tsv" else "excel")
    with storage_errors(f"the folder {path.parent}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, text.encode())
