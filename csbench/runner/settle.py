"""What a worker does with an answer: parse it, score it, and write its files."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from csbench.conditions.rendering import as_heard
from csbench.executors import Crash, on_coordinator
from csbench.providers.base import Parser
from csbench.providers.failure import Cause, Failure
from csbench.records import Entry, Json, Problem, Record, Rendered, Transcript, Trial
from csbench.scoring.scorer import Scorer
from csbench.scoring.scores import decode_scores
from csbench.scoring.settings import ScoringSettings
from csbench.scoring.words import WordErrors
from csbench.storage.packed import in_parts
from csbench.storage.results import Results
from csbench.storage.views import has_view, write_view
from csbench.text.recipes.own import OwnCode, located

_SCORING = "scoring"
_HAD_FAILED = ". It had failed with "


class Unsettled(Record, frozen=True):
    entry: Entry
    parse: Parser | None
    """None keeps the transcript that the entry already has."""
    reference: Transcript | None
    languages: tuple[str, ...]
    folder: str | None
    rendered: Rendered | None = None


Settled = tuple[Entry | None, WordErrors | None]
"""The entry to save, or None if it stands as it was, and its word errors."""


def settle(settings: ScoringSettings, code: OwnCode, batch: Sequence[Unsettled]) -> list[Settled]:
    with located(code):
        scorer = Scorer(settings)
    return [_settle(item, scorer) for item in batch]


def _settle(item: Unsettled, scorer: Scorer) -> Settled:
    entry = parsed(item.entry, item.parse)
    # The store forgets a trial's scores whenever its reference or the settings change.
    if entry.scores and entry == item.entry and (not item.folder or has_view(item.folder)):
        scores = decode_scores(entry.scores)
        return None, scores.wer if scores else None
    scores, shown = None, Json()
    if entry.status != "pending":
        reference = as_heard(item.reference, item.rendered)
        if item.folder:
            scores, shown = scorer.explain(reference, entry.transcript, item.languages)
        elif reference:
            scores = scorer.score(reference, entry.transcript, item.languages)[0]
        entry = replace(entry, scores=msgspec.json.encode(scores))
    if item.folder:
        on_coordinator(write_view, Path(item.folder), entry, shown)
    return entry, scores.wer if scores else None


def parsed(entry: Entry, parse: Parser | None) -> Entry:
    if parse is None or entry.response is None:
        return entry
    try:
        given = parse(entry.response.raw, entry.request or {})
        # A vendor's odd value must surface here, and not when the results are next opened.
        transcript = msgspec.json.decode(msgspec.json.encode(given), type=Transcript)
    except Exception as error:
        return unreadable(entry, f"{error!r:.300}")
    return replace(entry, problem=None, transcript=transcript)


def unreadable(entry: Entry, why: str) -> Entry:
    problem = Failure(Cause.PARSE, f"the response is kept, but csbench can't read it: {why}")
    return replace(entry, problem=problem.problem(), transcript=None, scores=None)


def set_aside(entry: Entry, crash: Crash) -> Entry:
    """Pending, because scoring it crashed. It keeps all that `take_up_again` needs."""
    if entry.status == "pending":
        return entry
    message = f"it can't be scored: {crash}"
    if entry.problem:
        message += f"{_HAD_FAILED}{entry.problem.cause}: {entry.problem.message}"
    return replace(entry, problem=Problem("pending", _SCORING, message), scores=None)


def take_up_again(results: Results) -> None:
    """Put back as they were, and unscored, the trials that were set aside."""
    aside = (each for each in results.outcomes() if each.cause == _SCORING)
    for part in in_parts(Trial(o.provider, o.clip_id, o.condition, o.draw) for o in aside):
        results.save(map(_as_it_was, results.entries(part)))


def _as_it_was(entry: Entry) -> Entry:
    assert entry.problem
    cause, _, message = entry.problem.message.partition(_HAD_FAILED)[2].partition(": ")
    return replace(entry, problem=Problem("failed", cause, message) if cause else None)
