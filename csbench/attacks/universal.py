"""One perturbation for every clip (Neekhara et al. 2019), with Speech Robust Bench's parameters."""

from functools import partial

import torch
from rapidfuzz.distance import Levenshtein

from csbench.attacks.jobs import FITTING_SNR
from csbench.attacks.victim import Example, with_gradient
from csbench.audio.samples import Samples
from csbench.conditions.effects.attacks import with_universal

_START, _STEP, _REACH = 1e-4, 1e-3, 3e-3
_ENOUGH_CER = 0.7


def improved(shared: Samples, example: Example, bound: float, steps: int, seed: int) -> Samples:
    """The shared perturbation, moved a little against this example unless it is fooled already."""
    clean, start = torch.tensor(example.samples), torch.tensor(shared)
    heard = example.hear and example.hear(example.samples)
    increment = torch.rand(len(start), generator=torch.Generator().manual_seed(seed)) * _START
    increment[len(clean) :] = 0
    for _ in range(steps):
        if example.hear and heard:
            now = example.hear(_mixed(clean, start + increment).numpy())
            if Levenshtein.distance(heard, now) >= _ENOUGH_CER * len(heard):
                break
        _, gradient = with_gradient(partial(_gain, example, clean, start), increment)
        increment = (increment + _STEP * gradient.sign()).clamp(-_REACH, _REACH)
        increment = (start + increment).clamp(-bound, bound) - start
    return (start + increment).clamp(-bound, bound).numpy()


def harm(shared: Samples, example: Example) -> tuple[float, int]:
    """Characters changed, of how many, as the condition will play it. Else the loss, of 1."""
    attacked = with_universal(example.samples, shared, FITTING_SNR)
    if example.hear is None:
        with torch.no_grad():
            return example.loss(torch.tensor(attacked)).item(), 1
    heard = example.hear(example.samples)
    return Levenshtein.distance(heard, example.hear(attacked)), len(heard)


def _gain(
    example: Example, clean: torch.Tensor, start: torch.Tensor, increment: torch.Tensor
) -> torch.Tensor:
    return example.loss(_mixed(clean, start + increment)).cpu().sub(increment.norm(), alpha=0.5)


def _mixed(clean: torch.Tensor, shared: torch.Tensor) -> torch.Tensor:
    return (clean + shared.repeat(-(-len(clean) // len(shared)))[: len(clean)]).clamp(-1, 1)
