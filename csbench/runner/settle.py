"""What a worker does with an answer: parse it, score it, and write its files."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from csbench.conditions.rendering import as_heard
from csbench.providers.base import Parser
from csbench.providers.failure import Cause, Failure
from csbench.records import Entry, Json, Record, Rendered, Transcript
from csbench.scoring.scorer import Scorer
from csbench.scoring.scores import Scores, decode_scores
from csbench.scoring.settings import ScoringSettings
from csbench.storage.views import has_view, write_view


class Unsettled(Record, frozen=True):
    entry: Entry
    parse: Parser | None
    """None keeps the transcript that the entry already has."""
    reference: Transcript | None
    languages: tuple[str, ...]
    folder: str | None
    rendered: Rendered | None = None


Settled = tuple[Entry | None, Scores | None]
"""The entry to save, or None if it stands as it was, and its scores."""


def settle(batch: Sequence[Unsettled], settings: ScoringSettings) -> list[Settled]:
    scorer = Scorer(settings)
    return [_settle(item, scorer) for item in batch]


def _settle(item: Unsettled, scorer: Scorer) -> Settled:
    entry = _parsed(item.entry, item.parse)
    # The store forgets a trial's scores whenever its reference or the settings change.
    if entry.scores and entry == item.entry and (not item.folder or has_view(item.folder)):
        return None, decode_scores(entry.scores)
    scores, shown = None, Json()
    if entry.status != "pending":
        reference = as_heard(item.reference, item.rendered)
        scores, shown = scorer.explain(reference, entry.transcript, item.languages)
        entry = replace(entry, scores=msgspec.json.encode(scores))
    if item.folder:
        write_view(Path(item.folder), entry, shown)
    return entry, scores


def _parsed(entry: Entry, parse: Parser | None) -> Entry:
    if parse is None or entry.response is None:
        return entry
    try:
        parsed = parse(entry.response.raw, entry.request or {})
        # A vendor's odd value must surface here, and not when the results are next opened.
        transcript = msgspec.json.decode(msgspec.json.encode(parsed), type=Transcript)
    except Exception as error:
        message = f"the response is kept, but csbench can't read it: {error!r:.300}"
        problem = Failure(Cause.PARSE, message).problem()
        return replace(entry, problem=problem, transcript=None, scores=None)
    return replace(entry, problem=None, transcript=transcript)
