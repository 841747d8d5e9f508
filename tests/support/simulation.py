"""Made-up speakers with known error rates, to see how often the intervals cover the truth."""

import numpy as np

from csbench.analysis import statistics


def coverage(speakers, rate, spread, trials, seed=0):
    """The share of trials in which the interval for a rate, and for a difference, held.

    Speakers differ in difficulty (log-normal, by `spread`), in how much they say, and in how much
    better the second provider hears them: a fifth on average.
    """
    chance = np.random.default_rng(seed)
    shape = trials, speakers
    words = np.ceil(chance.lognormal(5.5, 0.6, shape)).astype(int)
    first = rate * chance.lognormal(-(spread**2) / 2, spread, shape)
    second = 0.8 * first * chance.lognormal(-(0.2**2) / 2, 0.2, shape)
    a, b = (
        [
            statistics.Ratios(range(speakers), errors, lengths)
            for errors, lengths in zip(chance.poisson(words * each), words.tolist(), strict=True)
        ]
        for each in (first, second)
    )
    rates = [statistics.interval(each, is_share=False, counts_things=True) for each in a]
    differences = [statistics.paired_test(x, y)[0] for x, y in zip(a, b, strict=True)]
    return (
        np.mean([low <= rate <= high for low, high in rates]),
        np.mean([low <= 0.2 * rate <= high for low, high in differences]),
    )
