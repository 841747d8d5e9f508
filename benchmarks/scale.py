"""How time and memory grow from 100,000 trials to a million.

python benchmarks/scale.py [CLIPS CONDITIONS PROVIDERS] [--small-only] [--keep DIR]

The large run has ten times the clips. The cache is filled beforehand with made-up renderings and
responses, so no request is made: what is timed is all that csbench does around them.
"""

import argparse
import hashlib
import itertools
import json
import random
import sys
import tempfile
import time
import wave
from pathlib import Path

from corpora import COMMON
from csbench.storage.packed import in_parts
from measure import measure, print_table

from csbench.api.config import load_config
from csbench.audio.identity import file_hash
from csbench.conditions.catalog import Catalog
from csbench.conditions.planner import Planner
from csbench.formats.datasets.read import read_dataset
from csbench.providers.hints import Hints
from csbench.providers.registry import select_providers
from csbench.records import AudioInfo, Rendered, Response
from csbench.storage.cache import Cache, request_key

# Two scripts, so that every trial has the code-switching metrics as well.
WORDS = [*COMMON, "会议", "明天", "价格", "客户", "合同", "25", "three"]
EFFECTS = ["gnoise", "gain", "echo", "bass", "treble", "lowpass", "highpass", "tremolo", "phaser"]
STEPS = {
    "Plan (`run --dry-run`)": ["run", "--dry-run"],
    "Run from the cache": ["run"],
    "Resume (`run` again)": ["run"],
    "Score again": ["score"],
    "Report": ["report"],
}


def make_project(folder, clips, conditions, providers):
    chance = random.Random(0)
    singles = [f"{effect}:{severity}" for effect in EFFECTS for severity in range(1, 5)]
    chains = map("+".join, itertools.combinations(singles, 2))
    specs = list(itertools.islice(itertools.chain(["clean"], singles, chains), conditions))
    names = [f"p{number}" for number in range(providers)]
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
    clips = read_dataset(folder / "data/manifest.json", None, [])
    audio = {clip.id: AudioInfo(file_hash(clip.source.path), 10, "wav") for clip in clips}
    requests = [provider.request(provider.hints(Hints.of(clips[0]))) for provider in providers]

    def heard(clip, recipe):
        made = hashlib.sha256(recipe.hash.encode()).hexdigest()
        return AudioInfo(made, 10, "wav") if recipe.actions else audio[clip.id]

    def response(clip):
        share = chance.random() * 0.4
        words = (
            chance.choice(WORDS) if chance.random() < share else word
            for word in clip.reference.text.split()
        )
        raw = json.dumps({"text": " ".join(words)}).encode()
        return Response(raw, round(chance.uniform(300, 900), 2), time.time(), None)

    with Cache(folder / "cache") as cache:
        recipes = Planner(catalog, conditions, clips, audio).recipes(conditions, clips)
        for part in in_parts(recipes, 50_000):
            made = [(clip, recipe, heard(clip, recipe)) for clip, _, _, recipe in part]
            cache.keep_renderings({r.hash: Rendered(info) for _, r, info in made if r.actions})
            for provider, request in zip(providers, requests, strict=True):
                keys = (request_key(info.hash, provider.type, request) for _, _, info in made)
                answers = (response(clip) for clip, _, _ in made)
                cache.keep(provider.name, zip(keys, answers, strict=True))


def run_steps(folder, *shape):
    make_project(folder, *shape)
    return [measure([sys.executable, "-m", "csbench", *step], folder) for step in STEPS.values()]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("shape", nargs="*", type=int, default=[1000, 100, 1])
    parser.add_argument("--small-only", action="store_true")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    clips, conditions, providers = arguments.shape
    header, columns = [f"{conditions} conditions, {providers} providers"], []
    for size in [clips] if arguments.small_only else [clips, 10 * clips]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(arguments.keep or scratch, str(size))
            columns.append(run_steps(folder, size, conditions, providers))
        header.append(f"{size * conditions * providers:,} trials")
    rows = [
        [
            name,
            *(f"{m.seconds:.1f} s, {max(m.peak_mb, m.worker_mb):.0f} MB" for m in each),
            f"{each[-1].seconds / each[0].seconds:.1f}×",
        ]
        for name, *each in zip(STEPS, *columns, strict=True)
    ]
    print_table([*header, "Time grows"], rows)


if __name__ == "__main__":
    main()
