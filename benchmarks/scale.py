"""The time and memory of each step on very many trials, beside another version if one is given.

python benchmarks/scale.py [CLIPS CONDITIONS] [--beside CHECKOUT] [--steps NAME...] [--keep DIR]

The cache is filled beforehand with made-up renderings and responses, so no request is made: what is
timed is all that csbench does around them. Each version has its own copy of it. With --keep, a
second call finds the folders as the first left them.
"""

import argparse
import hashlib
import itertools
import json
import os
import random
import shutil
import sys
import tempfile
import time
import wave
from pathlib import Path

from corpora import COMMON
from measure import measure, print_table
from more_itertools import chunked
from msgspec.structs import replace

from csbench.api.config import load_config
from csbench.audio.identity import file_hash
from csbench.conditions.catalog import Catalog
from csbench.conditions.planner import Planner
from csbench.formats.datasets.read import iter_dataset
from csbench.providers.hints import Hints
from csbench.providers.registry import select_providers
from csbench.records import AudioInfo, Rendered, Response
from csbench.storage.cache import Cache, request_key

# Two scripts, so that every trial has the code-switching metrics as well.
WORDS = [*COMMON, "会议", "明天", "价格", "客户", "合同", "25", "three"]
EFFECTS = ["gnoise", "gain", "echo", "bass", "treble", "lowpass", "highpass", "tremolo", "phaser"]
STEPS = {
    "plan": ("Plan (`run --dry-run`)", ["run", "--dry-run"]),
    "run": ("Run from the cache", ["run"]),
    "resume": ("Resume, with nothing to do", ["run"]),
    "report": ("`report`", ["report"]),
    "score": ("`score`, with nothing changed", ["score"]),
    "rescore": ("`score`, with another setting", ["score", "--collar", "0.1"]),
}


def make_project(folder, clips, conditions):
    chance = random.Random(0)
    singles = [f"{effect}:{severity}" for effect in EFFECTS for severity in range(1, 5)]
    chains = map("+".join, itertools.combinations(singles, 2))
    specs = list(itertools.islice(itertools.chain(["clean"], singles, chains), conditions))
    names = ["p0"]
    config = f"[run]\nproviders = {json.dumps(names)}\nconditions = {json.dumps(specs)}\n"
    for name in names:
        config += f'[providers.{name}]\ntype = "openai"\nmodel = "{name}"\nprice_per_hour = 0.3\n'
        config += 'base_url = "http://127.0.0.1:9/v1"\n'
    (folder / "data/audio").mkdir(parents=True)
    (folder / "csbench.toml").write_text(config)
    rows = []
    for number in range(clips):
        with wave.open(str(folder / f"data/audio/{number}.wav"), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes(chance.randbytes(320))
        said = " ".join(chance.choices(WORDS, k=chance.randint(5, 35)))
        row = {"id": f"clip-{number}", "audioPath": f"audio/{number}.wav", "text": said}
        rows.append(row | {"languagePair": ["en", "zh"], "speaker": f"s{number % 40}"})
    (folder / "data/manifest.json").write_text(json.dumps(rows))
    fill_cache(folder, chance)


def fill_cache(folder, chance):
    config = load_config(folder / "csbench.toml")
    providers = select_providers(config.run.providers, config.providers)
    catalog = Catalog(config.conditions, config.folder)
    conditions = catalog.select(config.run.conditions).conditions
    clips = (
        replace(clip, audio=AudioInfo(file_hash(clip.source.path), 10, "wav"))
        for clip in iter_dataset(folder / "data/manifest.json", None, [])
    )
    requests = [provider.request(provider.hints(Hints(("en", "zh")))) for provider in providers]

    def heard(clip, recipe):
        made = hashlib.sha256(recipe.hash.encode()).hexdigest()
        return AudioInfo(made, 10, "wav") if recipe.actions else clip.audio

    def response(clip):
        share = chance.random() * 0.4
        words = (
            chance.choice(WORDS) if chance.random() < share else word
            for word in clip.reference.text.split()
        )
        raw = json.dumps({"text": " ".join(words)}).encode()
        return Response(raw, round(chance.uniform(300, 900), 2), time.time(), None)

    with Cache(folder / "cache") as cache:
        planner = Planner(catalog, conditions, ())
        recipes = ((clip, planner.recipe(each, clip)) for clip in clips for each in conditions)
        for part in chunked(recipes, 50_000):
            made = [(clip, recipe, heard(clip, recipe)) for clip, recipe in part]
            cache.keep_renderings({r.hash: Rendered(info) for _, r, info in made if r.actions})
            for provider, request in zip(providers, requests, strict=True):
                keys = (request_key(info.hash, provider.type, request) for _, _, info in made)
                answers = (response(clip) for clip, _, _ in made)
                cache.keep(provider.name, zip(keys, answers, strict=True))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("shape", nargs="*", type=int, default=[400, 100])
    parser.add_argument("--beside", type=Path, help="a checkout of another version")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    versions = {"this": Path(__file__).parents[1]}
    versions |= {"beside": arguments.beside.absolute()} if arguments.beside else {}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.keep or Path(scratch)
        if not (home / "this").exists():
            make_project(home / "this", *arguments.shape)
            if arguments.beside:
                shutil.copytree(home / "this", home / "beside")
        for title, step in map(STEPS.get, arguments.steps):
            measured = []
            for name, checkout in versions.items():
                os.sync()
                os.environ["PYTHONPATH"] = str(checkout)
                measured.append(measure([sys.executable, "-m", "csbench", *step], home / name))
            figures = [f"{m.seconds:.1f} s, {max(m.peak_mb, m.worker_mb):.0f} MB" for m in measured]
            gains = [f"{other.seconds / measured[0].seconds:.1f}×" for other in measured[1:]]
            rows.append([title, *figures, *gains])
    size = "{:,} clips × {} conditions".format(*arguments.shape)
    print_table([size, "This version", *["Beside it", "Gain"] * (len(versions) - 1)], rows)


if __name__ == "__main__":
    main()
