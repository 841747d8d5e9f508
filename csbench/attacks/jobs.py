"""The work of an attack, in steps of one clip each. Workers run them."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csbench.attacks.target import Target
from csbench.audio.encode import to_flac
from csbench.audio.samples import Samples
from csbench.conditions.attacks import Attack, AttackFolder
from csbench.conditions.condition import RATE
from csbench.conditions.effects.attacks import added_within
from csbench.conditions.effects.levels import in_16_bits, read
from csbench.conditions.recipe import Resource, digest
from csbench.errors import InputError
from csbench.executors import on_coordinator
from csbench.files import storage_errors, write_file
from csbench.records import Record

if TYPE_CHECKING:
    from csbench.attacks.victim import Example

VERSION = 1
"""Raise it with any change to the audio, so that old and new never share a folder."""
FITTING_SNR = 10

Problems = dict[str, str]
"""Why each clip was left out, by id."""


class Utterance(Record, frozen=True):
    id: str
    audio: Resource
    text: str | None
    language: str | None


class Work(Record, frozen=True):
    target: Target
    attack: Attack
    folder: AttackFolder


def try_out(target: Target) -> int | None:
    """Load the model. Gives the most workers that it should have."""
    from csbench.attacks.victim import load
    from csbench.providers.local.transformers_device import most_workers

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
    on_coordinator(save, work.folder.clip(snr, utterance.audio.hash), to_flac(attacked[None], RATE))
    return None


def size(utterance: Utterance) -> tuple[np.float32, int]:
    """Its peak and its length."""
    clean = _clean(utterance)
    return abs(clean).max(), len(clean)


def improve(
    work: Work, before: bytes, bound: float, epoch: int, utterance: Utterance
) -> tuple[bytes, str | None]:
    """The universal perturbation after a visit to this clip, and what cut that short."""
    from csbench.attacks.universal import improved

    shared, seed = np.frombuffer(before, "<f4"), _seed(work, utterance) + epoch
    try:
        for example in _examples(work, utterance):
            shared = improved(shared, example, bound, work.attack.steps, seed)
    except InputError as error:
        return shared.tobytes(), str(error)
    return shared.tobytes(), None


def harm(work: Work, shared: bytes, utterance: Utterance) -> tuple[float, int]:
    from csbench.attacks import universal

    noise = np.frombuffer(shared, "<f4")
    try:
        counts = [universal.harm(noise, example) for example in _examples(work, utterance)]
    except InputError:  # its visit has said so
        counts = []
    return sum(count[0] for count in counts), sum(count[1] for count in counts)


def _examples(work: Work, utterance: Utterance) -> list["Example"]:
    from csbench.attacks.victim import load

    return load(work.target).examples(_clean(utterance), utterance.text, utterance.language)


def _clean(utterance: Utterance) -> Samples:
    """As a condition starts from it."""
    return in_16_bits(read(utterance.audio, RATE)).samples


def _seed(work: Work, utterance: Utterance) -> int:
    return int(digest([work.attack.seed, utterance.audio.hash])[:15], 16)


def save(path: Path, data: bytes) -> None:
    with storage_errors(str(path.parent)):
        path.parent.mkdir(exist_ok=True)
        write_file(path, data)
