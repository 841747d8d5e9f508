"""How often the 95% intervals cover the truth, with made-up speakers whose rates are known.

python -m benchmarks intervals
"""

from measure import print_table

from tests.support.simulation import coverage

SPEAKERS = (5, 8, 40)

if __name__ == "__main__":
    rows = [
        [
            f"{rate:.0%}, {spread}",
            *(
                "{:.1%}, {:.1%}".format(*coverage(n, rate, spread, 10_000, seed=7))
                for n in SPEAKERS
            ),
        ]
        for rate, spread in [(0.03, 0.3), (0.12, 0.5), (0.3, 0.5), (0.15, 0.8)]
    ]
    print_table(["WER, spread", *(f"{count} speakers" for count in SPEAKERS)], rows)
