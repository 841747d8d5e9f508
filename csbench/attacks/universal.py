"""One perturbation for every clip (Neekhara et al. 2019), with Speech Robust Bench's parameters."""

from functools import partial

import torch
from rapidfuzz.distance import Levenshtein

from csbench.attacks.victim import Example, with_gradient
from csbench.audio.samples import Samples
from csbench.conditions.effects.attacks import with_universal

_START, _STEP, _REACH = 1e-4, 1e-3, 3e-3
_ENOUGH_CER = 0.7


def improved(shared: Samples, example: Example, bound: float, steps: int, seed: int) -> Samples:
    """Return the shared perturbation after up to `steps` of gradient ascent on one example.

    It stops early once most of the transcript has changed. No sample exceeds `bound`.
    """
    clean, start = torch.tensor(example.samples), torch.tensor(shared)
    heard = example.hear and example.hear(example.samples)
    increment = torch.rand(len(start), generator=torch.Generator().manual_seed(seed)) * _START
    increment[len(clean) :] = 0
    for _ in range(steps):
        if example.hear and heard:
            now = example.hear(_mixed(clean, start + increment).numpy())
            if Levenshtein.distance(heard, now) >= _ENOUGH_CER * len(heard):
                break
        _, gradient = with_gradient(partial(_objective, example, clean, start), increment)
        increment = (increment + _STEP * gradient.sign()).clamp(-_REACH, _REACH)
        increment = (start + increment).clamp(-bound, bound) - start
    return (start + increment).clamp(-bound, bound).numpy()


def harm(shared: Samples, example: Example, snr: int) -> tuple[float, int]:
    """Return how many of the transcript's characters the perturbation changes, and their total.

    It is mixed in as the condition will mix it. For a model that can't transcribe, return the loss
    and 1, so that either pair pools as a ratio of sums.
    """
    attacked = with_universal(example.samples, shared, snr)
    if example.hear is None:
        with torch.no_grad():
            return example.loss(torch.tensor(attacked)).item(), 1
    heard = example.hear(example.samples)
    return Levenshtein.distance(heard, example.hear(attacked)), len(heard)


def _objective(
    example: Example, clean: torch.Tensor, start: torch.Tensor, increment: torch.Tensor
) -> torch.Tensor:
    """Return the model's loss, less a penalty for the size of the increment."""
    return example.loss(_mixed(clean, start + increment)).cpu().sub(increment.norm(), alpha=0.5)


def _mixed(clean: torch.Tensor, shared: torch.Tensor) -> torch.Tensor:
    """Add the perturbation to a clip, repeating it to the clip's length."""
    return (clean + shared.repeat(-(-len(clean) // len(shared)))[: len(clean)]).clamp(-1, 1)
