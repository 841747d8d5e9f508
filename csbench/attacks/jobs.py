"""The work of an attack, in steps that each leave their result on disk. Workers run them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from csbench.attacks.target import Target
from csbench.audio.encode import to_flac
from csbench.audio.samples import Samples
from csbench.conditions.attacks import Attack, AttackFolder
from csbench.conditions.condition import RATE
from csbench.conditions.effects.attacks import added_within
from csbench.conditions.effects.levels import at_rate, in_16_bits, read
from csbench.conditions.recipe import Resource, digest
from csbench.errors import InputError
from csbench.records import Record
from csbench.storage.files import storage_errors, write_file

if TYPE_CHECKING:
    from csbench.attacks.victim import Example

VERSION = 1
"""Raise it with any change to the audio, so that old and new never share a folder."""


class Utterance(Record, frozen=True):
    id: str
    audio: Resource
    text: str | None
    language: str | None


class Work(Record, frozen=True):
    target: Target
    attack: Attack
    folder: AttackFolder


class Fit(Record, frozen=True):
    """A universal attack so far. Perturbations are the bytes of 32-bit floats."""

    bound: float
    shared: bytes
    visits: int = 0
    best: bytes = b""
    best_harm: float = 0


def try_out(target: Target) -> int | None:
    """Load the model. Gives the most workers that it should have."""
    from csbench.attacks.victim import load
    from csbench.providers.transformers_device import most_workers

    load(target)
    return most_workers(target.device)


def attack_clip(work: Work, utterance: Utterance, snr: int) -> str | None:
    """Store the clip under PGD, or else say why it can't be."""
    from csbench.attacks.pgd import perturbation

    seed = _seed(work, utterance)
    try:
        examples = _examples(work, utterance)
        noise = [perturbation(example, snr, work.attack.steps, seed) for example in examples]
    except InputError as error:
        return str(error)
    clean = np.concatenate([example.samples for example in examples])
    attacked = added_within(clean, np.concatenate(noise), snr)
    _save(work.folder.clip(snr, utterance.audio.hash), to_flac(attacked[None], RATE))
    return None


def visits_made(folder: AttackFolder) -> int:
    return fit.visits if (fit := _saved_fit(folder)) else 0


def visit(work: Work, utterances: Sequence[Utterance]) -> str | None:
    """Fit the universal perturbation to the next clip, or else say why it can't be."""
    from csbench.attacks.universal import improved

    fit, problem = _saved_fit(work.folder) or _first_fit(work, utterances), None
    epoch, position = divmod(fit.visits, len(utterances))
    shared, seed = np.frombuffer(fit.shared, "<f4"), _seed(work, utterances[position]) + epoch
    try:
        for example in _examples(work, utterances[position]):
            shared = improved(shared, example, fit.bound, work.attack.steps, seed)
    except InputError as error:
        problem = str(error)
    fit = msgspec.structs.replace(fit, shared=shared.tobytes(), visits=fit.visits + 1)
    if position == len(utterances) - 1:
        if not shared.any():
            raise InputError(f"no clip gave anything to fit the attack to: {problem or 'silence'}")
        harm = _pooled_harm(work, utterances, shared)
        if not fit.best or harm >= fit.best_harm:
            fit = msgspec.structs.replace(fit, best=fit.shared, best_harm=harm)
    if fit.visits == len(utterances) * (work.attack.epochs or 1):
        best = np.frombuffer(fit.best, "<f4")
        _save(work.folder.universal, to_flac(best[None] / (2 * abs(best).max()), RATE))
        work.folder.fitting.unlink(missing_ok=True)
    else:
        _save(work.folder.fitting, msgspec.msgpack.encode(fit))
    return problem


def _first_fit(work: Work, utterances: Sequence[Utterance]) -> Fit:
    """No longer than the longest clip: what lay beyond would stay silent."""
    from csbench.attacks.universal import FITTING_SNR

    sizes = [(abs(clean).max(), len(clean)) for clean in map(_clean, utterances)]
    peaks, lengths = zip(*sizes, strict=True)
    bound = float(np.mean(peaks)) * 10 ** (-FITTING_SNR / 20)
    length = min(max(lengths), work.attack.period_ms * RATE // 1000)
    return Fit(bound, np.zeros(length, "<f4").tobytes())


def _saved_fit(folder: AttackFolder) -> Fit | None:
    file = folder.fitting
    try:
        return msgspec.msgpack.decode(file.read_bytes(), type=Fit) if file.exists() else None
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{file} can't be read ({error}). Delete it to start again") from None


def _pooled_harm(work: Work, utterances: Sequence[Utterance], shared: Samples) -> float:
    from csbench.attacks.universal import harm

    total, units = 0.0, 0
    for utterance in utterances:
        try:
            counts = [harm(shared, example) for example in _examples(work, utterance)]
        except InputError:  # its visit has said so
            continue
        total, units = total + sum(c[0] for c in counts), units + sum(c[1] for c in counts)
    return total / (units or 1)


def _examples(work: Work, utterance: Utterance) -> list["Example"]:
    from csbench.attacks.victim import load

    return load(work.target).examples(_clean(utterance), utterance.text, utterance.language)


def _clean(utterance: Utterance) -> Samples:
    """As a condition starts from it."""
    return in_16_bits(at_rate(read(utterance.audio), RATE)).samples


def _seed(work: Work, utterance: Utterance) -> int:
    return int(digest([work.attack.seed, utterance.audio.hash])[:15], 16)


def _save(path: Path, data: bytes) -> None:
    with storage_errors(str(path.parent)):
        path.parent.mkdir(exist_ok=True)
        write_file(path, data)
