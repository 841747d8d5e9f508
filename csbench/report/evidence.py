"""The texts and the audio behind a summary, which let a reader check its numbers."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter

import msgspec

from csbench.errors import InputError
from csbench.records import CLEAN, AudioSource, Record, Transcript, Trial
from csbench.scoring.scorer import Scorer
from csbench.scoring.settings import ScoringSettings
from csbench.storage.results import Results
from csbench.text.registry import BUILT_IN


class Recording(Record, frozen=True):
    """One clip under one condition, as the providers heard it."""

    source: AudioSource
    """Its path is relative to the results folder."""
    hash: str
    time_scale: float | None = 1.0


class Evidence(msgspec.Struct, frozen=True):
    reference: Callable[[str], tuple[Transcript | None, tuple[str, ...]]]
    """A clip's reference and languages."""
    texts: Callable[[Sequence[Trial]], list[str | None]]
    """What was heard in each trial, if it was answered."""
    transcripts: Callable[[Sequence[Trial]], list[Transcript | None]]
    scorer: Callable[[], Scorer]
    recording: Callable[[Trial], Recording | None] | None = None
    records: Callable[[], Iterable[object]] = tuple
    """All that the others come from, for telling whether it has changed."""


def stored_evidence(results: Results, settings: ScoringSettings, *, trusted: bool) -> Evidence:
    """`trusted` means that the user, and not the folder, named the normaliser."""
    return Evidence(
        lambda clip_id: attrgetter("reference", "languages")(results.clips[clip_id]),
        results.texts,
        lambda trials: [entry.transcript for entry in results.entries(trials)],
        partial(_scorer, settings, trusted),
        partial(_recording, results),
        results.contents,
    )


def _scorer(settings: ScoringSettings, trusted: bool) -> Scorer:
    """A results folder may be a stranger's, and showing it must not run their code."""
    if trusted or settings.normalizers[0] in BUILT_IN:
        with suppress(InputError):  # its extra isn't installed here
            return Scorer(msgspec.structs.replace(settings, normalizers=settings.normalizers[:1]))
    return Scorer(msgspec.structs.replace(settings, normalizers=("basic",)))


def _recording(results: Results, trial: Trial) -> Recording | None:
    if trial.condition == CLEAN:
        clip = results.clips[trial.clip_id]
        return Recording(clip.source, clip.audio_hash)
    [made] = results.renderings([trial.hearing])
    if made is None:
        return None
    return Recording(AudioSource(made.path), made.rendered.audio.hash, made.rendered.time_scale)
