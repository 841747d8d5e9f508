"""Synthetic speech, with a real Piper voice."""

from pathlib import Path

import numpy as np
import pytest

from csbench.conditions.render import render
from csbench.errors import InputError
from csbench.formats.datasets.read import read_dataset
from tests.support.conditions import RATE, SPEECH, clip_at, recipe, rendered
from tests.support.paths import ROOT

pytest.importorskip("piper")

VOICE = {"voices": {"English": "en_US-ljspeech-medium"}}


def test_whisper_hears_the_reference_and_not_the_recording(project):
    text = "THE WEATHER IS COLD AND IT WILL RAIN ON US TODAY"
    project.configure('[conditions.voices]\nen = "en_US-ljspeech-medium"')
    project.set_clips([project.clip(1, text=text), project.clip(2, text=None)])
    printed = project.csbench("perturb", "--condition", "tts", "--output", "out", status=1)
    assert "leaves out c2: synthetic speech needs a reference" in printed
    project.run("--manifest", "out/metadata.jsonl", provider="whisper:tiny")
    assert project.system("whisper:tiny")["wer"]["errors"] <= 1


def test_it_is_repeatable_kept_and_has_no_times():
    made = recipe("tts+tempo_up:1", clip_at(SPEECH[0], "Good morning."), **VOICE)
    first, second = render(made), render(made)
    assert made.keep and first.time_scale is None and first.rate == RATE
    assert np.array_equal(first.samples, second.samples)
    assert not rendered("tts", clip_at(SPEECH[0], "")).samples.any()
    assert recipe("tts+tempo_up:1", clip_at(SPEECH[0], "Good night."), **VOICE).hash != made.hash


def test_a_switch_is_pronounced_in_its_own_language():
    clips = read_dataset(ROOT / "data" / "manifest.json", None, [])
    clip = next(clip for clip in clips if clip.id == "demo-invoice")
    made = recipe("tts", clip, **VOICE)
    script = made.actions[0].value
    assert "".join(text for _, text in script) == clip.reference.text
    assert [(language, text.split()[0]) for language, text in script] == [
        (None, "I"),
        ("es", "pero"),
    ]
    untagged = rendered("tts", clip_at(SPEECH[0], clip.reference.text), **VOICE)
    assert not np.array_equal(render(made).samples, untagged.samples)


@pytest.mark.parametrize(
    ("spec", "languages", "message"),
    [
        ("tts", (), "needs the clip's language"),
        ("tts", ("qu",), "no voice for 'qu'"),
        ("tts", ("de",), r"absent\.onnx: there is no such file"),
        ("tts", ("fr",), r"bad\.onnx is no Piper voice"),
        ("echo:1+tts", ("en",), "has to come first"),
    ],
)
def test_what_cannot_be_read_aloud_is_explained(spec, languages, message):
    for name in ("bad.onnx", "bad.onnx.json"):
        Path(name).write_text("{}")
    voices = {"de": "absent.onnx", "fr": "bad.onnx"}
    with pytest.raises(InputError, match=message):
        rendered(spec, clip_at(SPEECH[0], "hello", languages), voices=voices)
