"""Planning and rendering conditions without a run, and the same effects in SoX."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from csbench.audio.encode import to_flac
from csbench.audio.identity import file_hash, source_hash
from csbench.audio.inspect import inspect
from csbench.conditions.catalog import Catalog
from csbench.conditions.planner import Planner
from csbench.conditions.render import render
from csbench.records import AudioSource, Clip, Transcript
from tests.support.paths import ROOT

RATE = 16_000
SPEECH = [ROOT / "data" / "audio" / f"demo-{name}.flac" for name in ("english", "order", "flight")]

needs_sox = pytest.mark.skipif(not shutil.which("sox"), reason="needs SoX")


def clip_at(path, text=None, languages=("en",), **fields):
    reference = None if text is None else Transcript(text)
    return Clip(
        Path(path).stem, AudioSource(str(Path(path).absolute())), languages, reference, fields
    )


def saved(path, samples, rate=RATE):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(to_flac(np.atleast_2d(samples).astype(np.float32), rate))
    return path


def infos(clips):
    return {
        clip.id: inspect(clip.source, source_hash(clip.source, file_hash(clip.source.path)))
        for clip in clips
    }


def checked(clips):
    audio = infos(clips)
    return [replace(clip, audio=audio[clip.id]) for clip in clips]


def recipe(spec, clip, *others, draw=0, pool=None, folder=".", **table):
    clips = checked([each if isinstance(each, Clip) else clip_at(each) for each in (clip, *others)])
    catalog = Catalog(table, Path(folder))
    [condition] = catalog.select([spec], twins=False).conditions
    planner = Planner(catalog, [condition], clips, pool)
    return planner.recipe(condition, clips[0], draw)


def rendered(spec, clip, *others, **settings):
    return render(recipe(spec, clip, *others, **settings))


def sox(samples, effect):
    raw = ["-t", "f32", "-r", str(RATE), "-c", "1", "-"]
    command = ["sox", "-D", "-V0", *raw, *raw, *effect.split()]
    done = subprocess.run(command, input=samples.tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout, np.float32)


def snr(signal, mixture):
    """In dB, whatever the mixture's overall level. Only for noise that is unlike the signal."""
    signal, mixture = signal.astype(float), mixture.astype(float)
    part = signal * (signal @ mixture) / (signal @ signal)
    return 10 * np.log10((part @ part) / np.sum((mixture - part) ** 2))
