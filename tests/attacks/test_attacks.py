"""Attacks, from the loss to the audio that a condition gives."""

import json
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import csbench
from csbench.api.attack import attack
from csbench.attacks import jobs
from csbench.attacks.target import find_target
from csbench.conditions.attacks import Attack, AttackFolder
from csbench.conditions.catalog import Catalog
from csbench.conditions.effects.attacks import with_universal
from csbench.conditions.recipe import Resource
from tests.support.conditions import RATE, SPEECH, clip_at, infos, rendered, saved
from tests.support.torch_models import SAID, needs_torch, save_ctc, save_encoder_decoder

# The best attack on this model is known: a 1 kHz tone.
LINEAR = """
import glob, os, time, torch

def loss(samples, text):
    while os.path.exists("wait") and glob.glob("cache/attacks/*/fitting.msgpack"):
        time.sleep(0.05)
    if text == "impossible":
        return samples.sum() / 0
    return 100 * samples @ torch.sin(torch.arange(len(samples)) * torch.pi / 8)
"""


def snr(clean, attacked):
    clean = clean.astype(float)
    return 10 * np.log10(np.sum(clean**2) / np.sum((attacked - clean) ** 2))


def likeness_to_the_tone(change):
    return np.corrcoef(change, np.sin(np.arange(len(change)) * np.pi / 8))[0, 1]


def noise(seed, seconds=0.5):
    return np.rint(np.random.default_rng(seed).normal(0, 2000, round(seconds * RATE))) / 32_768


@pytest.fixture
def dataset(tmp_path):
    def write(*texts):
        files = [saved(tmp_path / f"data/{n}.flac", noise(n)) for n in range(len(texts))]
        rows = [{"file_name": f.name, "text": t} for f, t in zip(files, texts, strict=True)]
        (tmp_path / "data/manifest.json").write_text(json.dumps(rows))
        return files

    (tmp_path / "linear.py").write_text(LINEAR)
    return write


@given(
    seed=st.integers(0, 1000),
    length=st.integers(1, 3000),
    level=st.sampled_from([0, 1, 30, 3000, 100_000]),
    bound=st.sampled_from([10, 20, 30, 40]),
)
def test_the_bound_holds_in_16_bits_however_quiet_or_loud(seed, length, level, bound):
    random = np.random.default_rng(seed)
    levels = np.rint(random.normal(0, level, length)).clip(-32_768, 32_767)
    shared = random.normal(0, 0.1, 500).astype(np.float32)
    attacked = with_universal((levels / 32_768).astype(np.float32), shared, bound) * 32_768
    assert np.array_equal(attacked, attacked.astype(np.int16))
    assert np.sum((attacked - levels) ** 2) <= np.sum(levels**2) * 10 ** (-bound / 10)
    if level == 3000 and length > 500:
        assert snr(levels, attacked) < bound + 0.01


@needs_torch
def test_pgd_finds_the_best_attack_and_becomes_a_condition(project, dataset, tmp_path):
    files = dataset("one", "impossible")
    command = ["attack", "pgd", "--model", "linear.py", "--concurrency", 1]
    output = project.csbench(*command, "--steps", 20, status=1)
    assert "Left out 1: the loss is not finite" in output
    assert "--condition pgd-linear" in output
    for severity, bound in enumerate((40, 30, 20, 10), 1):
        attacked = rendered(f"pgd:{severity}", files[0]).samples
        assert bound <= snr(noise(0), attacked) < bound + 0.1
        assert likeness_to_the_tone(attacked - noise(0)) > 0.99
    with pytest.raises(csbench.InputError, match="csbench attack pgd:2"):
        rendered("pgd-linear:2", files[1])
    with pytest.raises(csbench.InputError, match="has to come first"):
        rendered("g711+pgd:2", files[0])
    assert rendered("pgd:2+g711", files[0]).rate == 8000

    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    project.csbench(*command, "--steps", 20, "--limit", 1)
    assert "differs in: steps" in project.csbench(*command, status=2)


@needs_torch
def test_an_interrupted_universal_attack_ends_the_same_and_fits_other_clips(project, dataset):
    dataset("one", "two")
    command = ["attack", "universal", "--model", "linear.py", "--epochs", 2, "--steps", 2]
    command += ["--period-ms", 100]
    Path("wait").touch()
    folder = AttackFolder(Path("cache/attacks/universal_adv-linear"))
    with project.start(*command) as process:
        while not folder.fitting.exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        assert "carries on" in process.communicate()[0]
    assert not Catalog({}, Path()).perturbations.get("universal_adv-linear")
    Path("wait").unlink()
    assert "done 1/4" in project.csbench(*command)

    project.csbench(*command, "--cache", "other")
    in_one_go = AttackFolder(Path("other/attacks/universal_adv-linear"))
    assert in_one_go.universal.read_bytes() == folder.universal.read_bytes()
    assert (
        Catalog({}, Path(), cache=Path("other")).attacks / folder.path.name
        == in_one_go.path.absolute()
    )
    assert (
        Catalog({}, Path(), cache=Path("new")).attacks / folder.path.name == folder.path.absolute()
    )

    assert len(rendered("clean", folder.universal).samples) == RATE // 10

    longer = noise(9, seconds=2)
    attacked = rendered("universal_adv:3", saved("other.flac", longer)).samples
    assert 20 <= snr(longer, attacked) < 20.1
    assert likeness_to_the_tone(attacked - longer) > 0.8


def utterance(path, text):
    clip = clip_at(path)
    return jobs.Utterance(clip.id, Resource(clip.source, infos([clip])[clip.id].hash), text, "en")


def victim_of(model):
    return jobs.load_victim(find_target(str(model), "cpu"))


@needs_torch
def test_the_ctc_loss_is_the_models_own_with_a_final_space(tmp_path):
    import torch
    import transformers as hf

    folder, samples = save_ctc(tmp_path), noise(0).astype(np.float32)
    [example] = victim_of(folder).examples(samples, "Go, 2 on!", None)
    labels = hf.AutoTokenizer.from_pretrained(folder)("GO|ON|", return_tensors="pt").input_ids
    inputs = hf.AutoFeatureExtractor.from_pretrained(folder)(
        samples, sampling_rate=RATE, return_tensors="pt"
    )
    expected = hf.AutoModelForCTC.from_pretrained(folder)(**inputs, labels=labels).loss
    assert example.loss(torch.tensor(samples)).item() == pytest.approx(expected.item(), rel=1e-5)


@needs_torch
@pytest.mark.parametrize(
    ("save", "seconds", "pieces"), [(save_ctc, 31, 2), (save_encoder_decoder, 1, 1)]
)
def test_pgd_raises_the_loss_of_every_piece(tmp_path, save, seconds, pieces):
    import torch

    model, clean = save(tmp_path / "model"), noise(0, seconds).astype(np.float32)
    clip, folder = utterance(saved("a.flac", clean), "one two"), AttackFolder(tmp_path)
    work = jobs.Work(find_target(str(model), "cpu"), Attack("pgd", "", "", 1, 0, 2), folder)
    assert jobs.attack_clip(work, clip, 20) is None
    attacked = rendered("clean", folder.clip(20, clip.audio.hash)).samples
    assert snr(clean, attacked) >= 20
    examples = victim_of(model).examples(clean, clip.text, None)
    assert len(examples) == pieces
    for example in examples:
        own, attacked = np.split(attacked, [len(example.samples)])
        assert example.loss(torch.tensor(own)) > example.loss(torch.tensor(example.samples))


@needs_torch
def test_a_few_steps_fool_whisper_where_noise_does_not():
    import torch
    import transformers as hf

    from csbench.attacks.pgd import perturbation

    victim, clean = victim_of("openai/whisper-tiny"), rendered("clean", SPEECH[0]).samples
    extractor = hf.WhisperFeatureExtractor()
    expected = extractor(clean, sampling_rate=RATE, return_tensors="pt").input_features
    assert torch.allclose(victim.inputs(torch.tensor(clean)), expected, atol=1e-4)

    [example] = victim.examples(clean, SAID, "en")
    noisy = example.hear(rendered("gnoise:2", SPEECH[0]).samples)
    attacked = example.hear(clean + perturbation(example, 20, 4, 0))
    assert csbench.score(SAID, noisy).wer.errors == 0
    assert csbench.score(SAID, attacked).wer.errors > 0


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("fgsm", {}, "choose pgd or universal"),
        ("pgd:5", {}, "pgd:4"),
        ("pgd", {"epochs": 2}, "pgd takes steps"),
        ("pgd", {"steps": 0}, "at least 1"),
        ("pgd", {"name": "../up"}, "letters, digits"),
    ],
)
async def test_bad_arguments_are_named(spec, options, message):
    with pytest.raises(csbench.InputError, match=message):
        await attack(spec, "linear.py", **options)


@needs_torch
async def test_a_users_model_that_raises_is_explained_and_blocks_nothing(dataset, tmp_path):
    dataset("one")
    (tmp_path / "linear.py").write_text("def loss(samples, text):\n    return samples.nope()")
    with pytest.raises(csbench.InputError, match=r"linear\.py raised AttributeError"):
        await attack("pgd:1", "linear.py")
    assert not AttackFolder(Path("cache/attacks/pgd-linear")).has_output()


@needs_torch
@pytest.mark.parametrize(("spec", "options"), [("pgd:1", {}), ("universal", {"epochs": 2})])
async def test_a_clip_that_crashes_the_model_is_left_out_alone(dataset, tmp_path, spec, options):
    dataset("one", "fatal", "three")
    source = LINEAR.replace("    while", '    if text == "fatal":\n        os._exit(1)\n    while')
    (tmp_path / "linear.py").write_text(source)
    done = await attack(spec, "linear.py", steps=1, concurrency=1, **options)
    assert done.left_out == ("1",)
    assert len(list(done.folder.rglob("*.flac"))) == (1 if options else 2)
