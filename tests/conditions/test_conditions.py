"""SPECs, settings, recipes and the table of scenarios."""

import pickle
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from csbench.conditions.catalog import Catalog
from csbench.conditions.render import apply, render
from csbench.conditions.rendering import retime
from csbench.conditions.scenarios import SCENARIOS, has_accent, social_clips, well_recorded
from csbench.errors import InputError
from csbench.records import Segment, Transcript, Word
from tests.support.conditions import SPEECH, checked, clip_at, recipe, rendered
from tests.support.corpora import unpack_corpora

CLIP = SPEECH[0]


def select(*specs, **table):
    return Catalog(table, Path()).select(specs)


def names(*specs, **table):
    return [condition.name for condition in select(*specs, **table).conditions]


def test_there_are_114_scenarios_and_the_suite_runs_or_explains_each():
    assert len(SCENARIOS) == 114
    kinds = Counter(scenario.kind for scenario in SCENARIOS.values())
    assert kinds == {"perturbation": 101, "attack": 8, "dataset": 5}
    assert [name for name, scenario in SCENARIOS.items() if scenario.fault] == ["pitch_down:3"]

    bare = select("srb")
    clean, *runnable = bare.conditions
    assert clean.name == "clean" and len(runnable) + sum(s.scenarios for s in bare.skipped) == 114
    assert sum(not each.steps[0].perturbation.needs for each in runnable) == 68
    assert all(SCENARIOS[each.name].category == each.category for each in runnable)
    assert "env_noise_musan, music, crosstalk: get MUSAN from https://" in "".join(bare.notices())

    unpack_corpora(Path("corpora"))
    left = {skipped.key for skipped in select("srb", corpora="corpora").skipped}
    others = {s.key for s in SCENARIOS.values() if s.kind != "perturbation"}
    assert left - {"voice_conversion_vctk"} == others


def test_specs_expand_to_canonical_names_each_once():
    assert names() == names("clean", " Clean ", "clean+clean") == ["clean"]
    assert names("GNoise : 3", "gnoise") == ["gnoise:3", "gnoise:1", "gnoise:2", "gnoise:4"]
    assert names("clean + g711:1") == ["g711"]
    assert names("echo+g711") == [f"echo:{severity}+g711" for severity in range(1, 5)]
    assert names("room:2+phone")[:3] == ["room:2", "room:2+g711", "room:2+g711_alaw"]
    assert [name for each in names("srb", "phone") for name in names(each)] == names("srb", "phone")
    conditions = select("clean", "echo:1", "gnoise:1", "echo:1+gnoise:1").conditions
    assert [each.random for each in conditions] == [False, False, True, True]
    assert [each.category for each in conditions] == ["clean", "spatial", "white noise", "chain"]
    assert pickle.loads(pickle.dumps(conditions)) == conditions


@pytest.mark.parametrize(
    ("spec", "table", "message"),
    [
        ("gnois:1", {}, "Did you mean gnoise?"),
        ("gnoise:0", {}, "severities 1 to 4"),
        ("gnoise:", {}, "severities 1 to 4"),
        ("g711:2", {}, "one severity"),
        ("gnoise+", {}, "empty step"),
        ("srb:1", {}, "takes no severity"),
        ("pgd:1", {}, "csbench attack"),
        ("accent", {}, "--manifest"),
        ("music:1", {}, "get MUSAN from"),
        ("srb", {"corpora": "typo"}, "typo for corpora, which doesn't exist"),
        ("srb", {"folders": {"music": "typo"}}, "typo for music, which doesn't exist"),
        ("music:1", {"folders": {"music": "."}}, "finds no audio files"),
        ("clean", {"folders": {"cafe": "."}}, "[conditions.noises]"),
        ("clean", {"sed": 1}, "no setting `sed`. The settings are seed"),
        ("clean", {"seed": "one"}, "Expected `int`"),
        ("clean", {"noises": {"Music": "."}}, "is taken"),
        ("clean", {"noises": {"a+b": "."}}, "letters, digits"),
        ("clean", {"custom": {"hum": {"function": "a:b"}}}, "[conditions.custom.hum]"),
        ("hum", {"custom": {"hum": {"function": "hum", "severities": [1]}}}, "file.py:function"),
        ("hum", {"custom": {"hum": {"function": "a.py:b", "severities": [1]}}}, "no file"),
        ("hum", {"custom": {"hum": {"function": "a.b:c", "severities": [1]}}}, "no module"),
    ],
)
def test_a_mistake_is_explained(spec, table, message):
    with pytest.raises(InputError, match=re.escape(message)):
        recipe(spec, CLIP, **table)


def test_only_a_random_step_depends_on_the_seed_and_the_draw():
    variants = [{}, {"seed": 1}, {"draw": 1}, {"seed": 1, "draw": 1}]
    assert len({recipe("gnoise:1", CLIP, **each).hash for each in variants}) == 4
    assert len({rendered("gnoise:1", CLIP, **each).samples.tobytes() for each in variants}) == 4
    assert len({recipe("echo:1", CLIP, **each).hash for each in variants}) == 1
    specs = ["gnoise:1", "gnoise:2", "echo:1", "echo:1+gnoise:1", "gnoise:1+echo:1"]
    assert len({recipe(spec, clip).hash for spec in specs for clip in SPEECH}) == 15


def test_a_chain_applies_each_step_to_the_last_ones_output():
    chain = recipe("gnoise:3+tempo_up:4+slowdown:2", CLIP)
    audio = rendered("gnoise:3", CLIP)
    for action in chain.actions[1:]:
        audio = apply(audio, action)
    assert np.array_equal(render(chain).samples, audio.samples)
    assert audio.time_scale == pytest.approx(1 / 2 / 0.75)
    clean = rendered("clean", CLIP).samples
    assert len(audio.samples) == pytest.approx(len(clean) * audio.time_scale, abs=2)
    once, twice = (rendered(s, CLIP).samples - clean for s in ("gnoise:1", "gnoise:1+gnoise:1"))
    assert twice.var() / once.var() == pytest.approx(2, rel=0.05)  # not 4: the noises differ


def test_planning_imports_no_numpy_and_agrees_across_processes():
    script = (
        "import pickle, sys\n"
        "from pathlib import Path\n"
        "from csbench.conditions import catalog, planner, render, scenarios\n"
        "clip = pickle.load(sys.stdin.buffer)\n"
        "known = catalog.Catalog({}, Path())\n"
        "chosen = known.select(['gnoise:1+pitch_up:1', 'srb']).conditions\n"
        "made = planner.Planner(known, chosen, [clip]).recipe(chosen[0], clip)\n"
        "assert not {'numpy', 'scipy', 'av'} & set(sys.modules)\n"
        "pickle.dump((made, render.render(made)), sys.stdout.buffer)\n"
        "assert 'scipy' not in sys.modules\n"
    )
    clip = clip_at(CLIP)
    given = pickle.dumps(checked([clip])[0])
    done = subprocess.run([sys.executable, "-c", script], input=given, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    theirs, audio = pickle.loads(done.stdout)
    ours = recipe("gnoise:1+pitch_up:1", clip)
    assert (theirs, theirs.hash) == (ours, ours.hash)
    assert np.array_equal(audio.samples, render(ours).samples)


def test_a_references_times_move_and_its_tags_stay():
    def reference(start, end):
        words = (Word("hola", start, end, "es", "A"), Word("there", language="en"))
        turns = (Segment("", start, end, speaker="A"),) if end else ()
        return Transcript("hola there", (Segment("hola", start, end, words=words),), turns=turns)

    assert retime(reference(100, 301), 2) == reference(200, 602)
    assert retime(reference(0, 300), 1 / 1.5) == reference(0, 200)
    assert retime(reference(100, 301), None) == reference(None, None)


def test_the_filters_for_data_sets():
    said = [clip_at(f"{n}.wav", text) for n, text in enumerate(["yes", "a b", "a b c", None])]
    assert social_clips(said) == [said[2]]
    accents = ["Scottish English", "Irish English", "United States English", " ", None]
    clips = [clip_at(f"{n}.wav", accents=accent) for n, accent in enumerate(accents)]
    assert list(filter(has_accent, clips)) == clips[:2]
    assert well_recorded(clips[:2], {"1": 3.39, "0": 3.4}) == [clips[0]]


def own(source, function="effects.py:effect", **settings):
    file = Path("home", function.partition(":")[0].removesuffix(".py").replace(".", "/") + ".py")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(source)
    entry = {"function": function, "severities": [2, 4], **settings}
    return {"folder": "home", "custom": {"Mine": entry}}


@pytest.mark.parametrize("function", ["effects.py:effect", "own_a:effect", "own_b.inner:effect"])
def test_a_users_function_is_a_perturbation(function, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    source = "def effect(samples, rate, step):\n    samples *= -1\n    return samples[::step]\n"
    table = own(source, function, changes_tempo=True)
    made = recipe("mine:2", CLIP, **table)
    audio, clean = render(made), rendered("clean", CLIP).samples
    assert np.array_equal(audio.samples, -clean[::4]) and made.keep
    assert audio.time_scale == pytest.approx(0.25, abs=1e-4)
    edited = own(f"{source}# edited\n", function, changes_tempo=True)
    assert recipe("mine:2", CLIP, **edited).hash != made.hash


def test_a_users_function_gets_seeded_randomness_if_it_asks():
    source = "def effect(x, rate, level, rng):\n    return rng.uniform(*level['range'], 99)\n"
    table = own(source, severities=[{"range": [-0.5, 0.5]}])
    assert len(set(select("mine", custom=table["custom"]).conditions)) == 1
    first, again, other = (rendered("mine:1", CLIP, draw=n, **table).samples for n in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def effect(x, rate, level):\n    return 1 / 0\n", r"ZeroDivisionError.*py, line 2"),
        ("def effect(x, rate, level):\n    pass\n", "but gave None"),
        ("def effect(x, rate, level):\n    return x * float('nan')\n", "finite floats"),
        ("def effect(x, rate, level):\n    return x.astype('int16')\n", "finite floats"),
        ("def other(): pass\n", "no function named 'effect'"),
        ("def effect(:\n", "SyntaxError"),
    ],
)
def test_a_users_function_that_fails_is_explained(source, message):
    with pytest.raises(InputError, match=message):
        rendered("mine:1", CLIP, **own(source))
