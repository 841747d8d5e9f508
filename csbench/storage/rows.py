"""Records as rows of the store, and back. The columns are in the order of schema.sql."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.json import decode

from csbench.records import (
    AudioSource,
    Entry,
    Json,
    Problem,
    Record,
    Rendered,
    Response,
    Status,
    Transcript,
    Trial,
)

Row = tuple[Any, ...]


class StoredClip(Record, frozen=True, array_like=True):
    id: str
    audio_hash: str
    duration_ms: int
    source: AudioSource
    """Its path is relative to the results folder."""
    languages: tuple[str, ...]
    fields: Json
    reference: Transcript | None
    folder: str = ""


class StoredRendering(Record, frozen=True):
    clip_id: str
    condition: str
    draw: int
    path: str
    rendered: Rendered


class Outcome(Record, frozen=True):
    """What a report needs of a trial."""

    provider: str
    clip_id: str
    condition: str
    draw: int
    status: Status
    cause: str | None
    message: str | None
    latency_ms: float | None
    fetched_at: float | None
    model_version: str | None
    capabilities: str | None
    scores: str | None
    cost_usd: float | None
    stream: str | None

    def __post_init__(self) -> None:
        if self.status not in ("answered", "failed", "pending"):  # as when a disk zeroes a row
            raise ValueError(f"a trial's status is {self.status!r}")


class Answer(Record, frozen=True):
    """What a plan needs of a trial that has a response."""

    request_key: str
    fetched_at: float
    cost_usd: float | None
    is_scored: bool
    errors: int
    words: int


ANSWER = """request_key, fetched_at, cost_usd, status = 'answered' AND scores IS NOT NULL,
            ifnull(json_extract(scores, '$.wer.errors'), 0),
            ifnull(json_extract(scores, '$.wer.referenceLength'), 0)"""
TRIAL = ", ".join(Trial.__struct_fields__)
OUTCOME = ", ".join(Outcome.__struct_fields__)
WIDTH = {"clips": 9, "renderings": 5, "quality": 4, "trials": 18}


def to_json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()


def from_clip(numbered: tuple[int, StoredClip]) -> Row:
    position, clip = numbered
    nested = map(to_json, (clip.source, clip.languages, clip.fields, clip.reference))
    return clip.id, position, clip.folder, clip.audio_hash, clip.duration_ms, *nested


def to_clip(row: Row) -> StoredClip:
    clip_id, _, folder, audio_hash, duration_ms, source, languages, fields, reference = row
    return StoredClip(
        clip_id,
        audio_hash,
        duration_ms,
        decode(source, type=AudioSource),
        tuple(decode(languages)),
        decode(fields),
        reference and decode(reference, type=Transcript),
        folder,
    )


def to_rendering(row: Row) -> StoredRendering:
    clip_id, condition, draw, path, rendered = row
    return StoredRendering(clip_id, condition, draw, path, decode(rendered, type=Rendered))


def unanswered(trials: Iterable[Trial], problem: Problem) -> Iterator[Row]:
    return (from_entry(Entry(trial, problem)) for trial in trials)


def from_entry(entry: Entry) -> Row:
    problem, response, transcript = entry.problem, entry.response, entry.transcript
    return (
        *msgspec.structs.astuple(entry.trial),
        entry.status,
        problem and problem.cause,
        problem and problem.message,
        entry.key,
        response and response.latency_ms,
        response and response.fetched_at,
        response and response.cost_usd,
        to_json(transcript and transcript.stream),
        transcript and transcript.model_version,
        transcript and ",".join(transcript.capabilities()),
        entry.scores and entry.scores.decode(),
        to_json(entry.request),
        to_json(transcript),
        response and response.raw,
    )


def to_entry(row: Row) -> Entry:
    status, cause, message, key, latency, fetched_at, cost = row[4:11]
    scores, request, transcript, raw = row[-4:]
    return Entry(
        Trial(*row[:4]),
        None if status == "answered" else Problem(status, cause, message),
        request and decode(request),
        key,
        None if raw is None else Response(raw, latency, fetched_at, cost),
        transcript and decode(transcript, type=Transcript),
        scores and scores.encode(),
    )
