"""Projected gradient ascent on one clip, within an L2 ball."""

import math

import torch

from csbench.attacks.victim import Example, with_gradient
from csbench.audio.samples import Samples

_STEP = 0.4  # of the ball's radius


def perturbation(example: Example, snr: float, steps: int, seed: int) -> Samples:
    """Return noise, at least `snr` dB below the example, that raises the model's loss on it.

    It is the best point that was visited, since steps this long don't raise the loss every time.
    """
    clean = torch.tensor(example.samples)
    radius = clean.norm().item() * 10 ** (-snr / 20)

    def projected(change: torch.Tensor) -> torch.Tensor:
        change = (clean + change).clamp(-1, 1) - clean
        return change * min(radius / (change.norm().item() or 1), 1)

    random = torch.Generator().manual_seed(seed)
    best = change = projected(torch.rand(len(clean), generator=random) * 2 - 1)
    highest = -math.inf
    for step in range(steps + 1 if radius else 0):
        loss, gradient = with_gradient(example.loss, clean + change)
        if loss > highest:
            highest, best = loss, change
        if step < steps:
            direction = torch.nn.functional.normalize(gradient, dim=0, eps=1e-30)
            change = projected(change + _STEP * radius * direction)
    return best.numpy()
