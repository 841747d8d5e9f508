"""Mixing channels into one, without letting them cancel."""

from collections.abc import Iterable, Iterator

import numpy as np

from csbench.audio.samples import FULL_SCALE, Samples

_WINDOWS_A_SECOND = 4
_FADE_SECONDS = 0.005


def mixed(blocks: Iterable[Samples], rate: int) -> Iterator[Samples]:
    """Yield the mean of the channels, with any turned over for as long as it opposes the others.

    A miswired lead inverts one channel, and the plain mean of that is silence.

    >>> wave = np.array([0.5, -0.5], np.float32)
    >>> next(mixed([np.stack([wave, -wave])], 8000)).tolist()
    [0.5, -0.5]
    """
    signs: Samples | None = None
    for window in _windows(blocks, max(rate // _WINDOWS_A_SECOND, 1)):
        old, signs = signs, _signs(window, signs)
        mix = (window * signs).mean(0)
        if old is not None and (old != signs).any():  # a sudden turn would click
            fade = np.linspace(1, 0, round(rate * _FADE_SECONDS))[: len(mix)]
            mix[: len(fade)] += (window[:, : len(fade)] * (old - signs)).mean(0) * fade
        yield mix


def _signs(window: Samples, before: Samples | None) -> Samples:
    """Return 1 or -1 for each channel. One changes only if adding it loses half of the power."""
    signs = np.ones((len(window), 1), np.float32) if before is None else before.copy()
    centred = window - window.mean(1, keepdims=True)
    total, floor = centred[0], window.shape[1] / FULL_SCALE**2
    for sign, channel in zip(signs[1:], centred[1:], strict=True):
        power = np.square(total).sum() + np.square(channel).sum()
        if power > floor and np.square(total + sign * channel).sum() < power / 2:
            sign *= -1
        total = total + sign * channel
    return signs


def _windows(blocks: Iterable[Samples], size: int) -> Iterator[Samples]:
    left: Samples | None = None
    for block in blocks:
        held = block if left is None else np.concatenate([left, block], axis=1)
        *whole, left = np.split(held, range(size, held.shape[1], size), axis=1)
        yield from whole
    if left is not None:
        yield left
