"""PESQ of csbench's conditions beside the figures that Speech Robust Bench published.

    pip install pesq
    python benchmarks/pesq_table.py LIBRISPEECH_FOLDER --clips 40

As in the benchmark, a clip's score is wide-band PESQ over its first five seconds. The published
means are over all of LibriSpeech test-clean. `room` stands in for `rir`, whose corpus is large.
"""

import argparse
from pathlib import Path

import numpy as np
from measure import print_table
from pesq import pesq

from csbench.audio.identity import file_hash
from csbench.audio.inspect import inspect
from csbench.conditions.catalog import Catalog
from csbench.conditions.condition import RATE, Condition
from csbench.conditions.corpora import audio_files
from csbench.conditions.planner import Planner
from csbench.conditions.render import render
from csbench.executors import process_pool
from csbench.records import AudioSource, Clip

PUBLISHED = {
    "gnoise": (2.86, 1.72, 1.15, 1.04),
    "resample": (4.41, 3.69, 2.76, 2.26),
    "gain": (2.13, 1.49, 1.32, 1.24),
    "lowpass": (3.71, 3.22, 2.69, 2.10),
    "highpass": (2.78, 1.85, 1.68, 1.56),
    "echo": (1.51, 1.46, 1.54, 1.72),
    "bass": (4.13, 4.01, 3.34, 2.37),
    "treble": (4.62, 4.05, 2.66, 1.52),
    "phaser": (4.29, 3.38, 2.03, 1.17),
    "chorus": (1.94, 1.60, 1.45, 1.38),
    "tremolo": (4.29, 3.94, 3.13, 1.49),
    "room": (1.70, 1.36, 1.23, 1.21),
}


def scores(path):
    catalog, clip = Catalog({}, Path()), Clip("clip", AudioSource(path))
    clip = Clip(clip.id, clip.source, audio=inspect(clip.source, file_hash(path)))
    planner = Planner(catalog, [], [clip])
    clean = render(planner.recipe(Condition(), clip)).samples[: 5 * RATE]
    recipes = [planner.recipe(each, clip) for each in catalog.select(PUBLISHED).conditions]
    return [pesq(RATE, clean, render(each).samples[: len(clean)], "wb") for each in recipes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clips", type=int, default=40)
    options = parser.parse_args()
    files = audio_files(options.folder)
    files = files[:: max(len(files) // options.clips, 1)][: options.clips]
    with process_pool() as pool:
        means = np.mean(list(pool.map(scores, files)), axis=0).reshape(-1, 4)
    gaps = abs(means - list(PUBLISHED.values()))

    def listed(values):
        return " ".join(f"{value:.2f}" for value in values)

    rows = zip(PUBLISHED.items(), means, gaps, strict=True)
    print_table(
        ["Condition", f"csbench, {len(files)} clips", "Published", "Largest gap"],
        [
            [key, listed(ours), listed(theirs), f"{gap.max():.2f}"]
            for (key, theirs), ours, gap in rows
        ],
    )
    print(f"Mean gap: {gaps.mean():.3f}")


if __name__ == "__main__":
    main()
