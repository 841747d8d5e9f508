"""The benchmark's 68 data-free conditions, rendered by csbench, SoX and audiomentations.

    python benchmarks/conditions.py AUDIO_FOLDER --audiomentations OTHER_VENV/bin/python

Each tool goes from 16 kHz WAV files to 16-bit samples in memory, on one thread, and is charged its
CPU time. SoX is a process for each file and condition; the two libraries are warmed up and read
each file once. audiomentations needs an older soxr, and so an environment of its own, with
soundfile. Where it has no such effect, SoX stands alone; where it has a cheaper relative (a
Butterworth filter for a sinc), that counts.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

RATE = 16_000
ROUNDS = 3
SOX = {
    "echo": "echo 0.8 0.9 {level} 0.3",
    "bass": "bass {level}",
    "treble": "treble {level}",
    "phaser": "phaser 0.6 0.8 3 {level} 2 -t",
    "chorus": "chorus 0.7 0.9 {level} 0.4 0.25 2 -t {later} 0.3 0.4 2 -s",
    "tremolo": "tremolo 20 {level}",
    "tempo_up": "tempo {level} 30",
    "tempo_down": "tempo {level} 30",
    "speedup": "speed {level}",
    "slowdown": "speed {level}",
    "pitch_up": "pitch {cents}",
    "pitch_down": "pitch {cents}",
    "resample": "rate {level} rate 16000",
    "gain": "vol {level}",
    "lowpass": "sinc 0-{level}",
    "highpass": "sinc {level}",
}


def timed(files, levels, load, prepare):
    """CPU seconds by key. `prepare` gives a function of what `load` gave, or None."""
    jobs = [(key, prepare(key, n, level)) for key in levels for n, level in enumerate(levels[key])]
    jobs = [(key, job) for key, job in jobs if job]
    seconds = Counter()
    for number, file in enumerate([files[0], *files]):
        started = time.process_time()
        loaded = load(file)
        loading = (time.process_time() - started) / len(jobs)
        for key, job in jobs:
            started = time.process_time()
            job(loaded)
            seconds[key] += (time.process_time() - started + loading) * (number > 0)
    return seconds


def by_csbench(files, levels):
    from csbench.audio.identity import file_hash
    from csbench.audio.inspect import inspect
    from csbench.conditions.catalog import Catalog
    from csbench.conditions.planner import Planner
    from csbench.conditions.render import render
    from csbench.records import AudioSource, Clip

    catalog = Catalog({}, Path())

    def load(file):
        clip = Clip("clip", AudioSource(file))
        clip = Clip(clip.id, clip.source, audio=inspect(clip.source, file_hash(file)))
        planner = Planner(catalog, [], [clip])
        render(planner.recipe(catalog.select(["gain:1"]).conditions[0], clip))  # decodes it
        return planner, clip

    def prepare(key, number, _):
        [condition] = catalog.select([f"{key}:{number + 1}"]).conditions
        return lambda loaded: render(loaded[0].recipe(condition, loaded[1]))

    return timed(files, levels, load, prepare)


def by_audiomentations(files, levels):
    import audiomentations as am
    import numpy as np
    import soundfile

    def fixed(kind, *, extra=None, **values):
        bounds = {f"{end}_{name}": v for name, v in values.items() for end in ("min", "max")}
        return kind(**bounds, **(extra or {}), p=1)

    def down_and_up(rate):
        down, up = (fixed(am.Resample, sample_rate=each) for each in (rate, RATE))
        return lambda samples, _: up(down(samples, RATE), rate)

    def stretch(level):
        return fixed(am.TimeStretch, rate=level, extra={"leave_length_unchanged": False})

    makers = {
        "gnoise": lambda level: fixed(am.AddGaussianSNR, snr_db=level),
        "bass": lambda level: fixed(am.LowShelfFilter, center_freq=100, gain_db=level, q=0.5),
        "treble": lambda level: fixed(am.HighShelfFilter, center_freq=3000, gain_db=level, q=0.5),
        "tempo_up": stretch,
        "tempo_down": stretch,
        "speedup": lambda level: fixed(am.Resample, sample_rate=round(RATE / level)),
        "slowdown": lambda level: fixed(am.Resample, sample_rate=round(RATE / level)),
        "pitch_up": lambda level: fixed(am.PitchShift, semitones=level),
        "pitch_down": lambda level: fixed(am.PitchShift, semitones=level),
        "resample": down_and_up,
        "gain": lambda level: fixed(am.Gain, gain_db=20 * np.log10(level)),
        "lowpass": lambda level: fixed(am.LowPassFilter, cutoff_freq=level),
        "highpass": lambda level: fixed(am.HighPassFilter, cutoff_freq=level),
    }

    def prepare(key, _, level):
        if key not in makers:
            return None
        effect = makers[key](level)
        return lambda samples: np.rint(effect(samples, RATE).clip(-1, 1) * 32767).astype(np.int16)

    return timed(files, levels, lambda file: soundfile.read(file, dtype="float32")[0], prepare)


def by_sox(files, levels):
    seconds = Counter()
    for file in files:
        for key, effect in SOX.items():
            for level in levels[key]:
                words = effect.format(level=level, later=level + 10, cents=level * 100).split()
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                command = ["sox", "-D", "-V0", file, "-t", "s16", "-", *words]
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
                seconds[key] += sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds


def measured(python, tool, files, levels):
    """In a process set up as csbench's workers are, whichever the tool."""
    settings = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    settings |= dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(256 << 20))
    command, work = [python, __file__, "--as", tool], json.dumps([files, levels])
    return json.loads(
        subprocess.check_output(command, input=work.encode(), env=os.environ | settings)
    )


def main():
    from measure import print_table

    from csbench.conditions.corpora import audio_files
    from csbench.conditions.perturbations import SRB

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--audiomentations", metavar="PYTHON", required=True)
    parser.add_argument("--clips", type=int, default=8)
    options = parser.parse_args()
    levels = {each.key: each.levels for each in SRB if not each.needs}
    sources = audio_files(options.folder)
    sources = sources[:: max(len(sources) // options.clips, 1)][: options.clips]
    pythons = {"csbench": sys.executable, "sox": sys.executable, "am": options.audiomentations}
    with tempfile.TemporaryDirectory() as scratch:
        files = [f"{scratch}/{number}.wav" for number in range(len(sources))]
        for source, file in zip(sources, files, strict=True):
            subprocess.run(
                ["sox", source, "-r", str(RATE), "-c", "1", "-b", "16", file], check=True
            )
        minutes = sum(Path(file).stat().st_size for file in files) / 2 / RATE / 60
        rounds = [
            {tool: measured(python, tool, files, levels) for tool, python in pythons.items()}
            for _ in range(ROUNDS)
        ]

    def best(tool, key):
        """Milliseconds for a minute of audio at the four severities, in the quickest round."""
        found = [each[tool][key] for each in rounds if key in each[tool]]
        return min(found) * 1000 / minutes if found else None

    rows = [[key, *(best(tool, key) for tool in pythons)] for key in levels]
    rows = [[*row, min(filter(None, row[2:]))] for row in rows]
    rows.append(["total", sum(row[1] for row in rows), None, None, sum(row[4] for row in rows)])
    print(f"CPU milliseconds for a minute of audio at four severities, over {len(files)} clips\n")
    print_table(
        ["Condition", "csbench", "SoX", "audiomentations", "Faster peer", "Speed-up"],
        [
            [
                key,
                *("" if ms is None else f"{ms:.1f}" for ms in times),
                f"{times[3] / times[0]:.2f}",
            ]
            for key, *times in rows
        ],
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"]:
        tool = {"csbench": by_csbench, "sox": by_sox, "am": by_audiomentations}[sys.argv[2]]
        json.dump(tool(*json.load(sys.stdin)), sys.stdout)
    else:
        main()
