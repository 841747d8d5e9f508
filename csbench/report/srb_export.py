"""Results in the files of Speech Robust Bench, under its names and with its columns."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain, count
from pathlib import Path

from csbench.files import storage_errors
from csbench.records import CLEAN, Trial
from csbench.report.rows import Cell, Row, clip_of, draw_of
from csbench.report.spreadsheet import Line, delimited
from csbench.scoring.counts import divided
from csbench.scoring.scorer import Scorer
from csbench.scoring.scores import CER, WER, Metric
from csbench.storage.names import FolderNames
from csbench.storage.ownership import make_way
from csbench.storage.packed import in_parts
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
    with storage_errors(f"the folder {folder}"), ExitStack() as files:
        pooled, drawn, full = (
            files.enter_context(_table(folder / name, columns))
            for name, columns in _COLUMNS.items()
        )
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
            with _table(home / f"{stem}_0.tsv", _UTTERANCE) as add:
                add(lines)
            full((*line, *setting, 0) for line in lines)
            figures = zip(_pooled(row, WER, first), _pooled(row, CER, first), strict=True)
            pooled([(model, dataset, key, severity, *chain(*figures), 0, None)])
            if row.key[1] == CLEAN:
                clean[model] = lines
            elif len(cells) > len(first):
                every = zip(_utterances(results, scorer, row, cells), cells, strict=True)
                copies = [(*line, 0) for line in clean.get(model, [])]
                copies += [(*line, draw_of(cell) + 1) for line, cell in every]
                name = f"{stem}-pertEval_{len(first)}_{max(map(draw_of, cells)) + 2}_0.tsv"
                with _table(home / name, [*_UTTERANCE, "pert_idx"]) as add:
                    add(copies)
                drawn((number, *line, *setting) for number, line in enumerate(copies))


def _pooled(row: Row, metric: Metric, cells: Sequence[Cell]) -> Line:
    """The rate, the errors and the length."""
    errors, length = map(sum, zip(*map(row.ratios(metric).__getitem__, cells), strict=True))
    return divided(errors, length), errors, length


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
    for entry in chain.from_iterable(map(results.entries, in_parts(trials))):
        clip = results.clips[entry.trial.clip_id]
        assert clip.reference
        scores, aligned = scorer.score(clip.reference, entry.transcript, clip.languages)
        assert scores.wer and scores.cer
        texts = " ".join(aligned.said), " ".join(aligned.heard)
        yield clip.id, *texts, scores.wer.rate, scores.cer.rate


@contextmanager
def _table(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Iterable[Line]], None]]:
    """With pandas' unnamed index first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    make_way(path, "[,\t]".join(["", *columns]).encode() + rb"\r?\n")
    numbers = count()
    with delimited(path) as add:
        add([("", *columns)])
        yield lambda lines: add((next(numbers), *line) for line in lines)
