"""`csbench perturb` and `csbench conditions`, through the command line."""

import json
from pathlib import Path

import numpy as np
import pytest

from csbench.conditions.scenarios import SCENARIOS
from csbench.formats.datasets.read import read_dataset
from tests.support.conditions import SPEECH, rendered, saved
from tests.support.corpora import unpack_corpora
from tests.support.paths import ROOT

DEMO = ROOT / "data" / "manifest.json"


def opened(manifest):
    problems = []
    clips = read_dataset(Path(manifest), None, problems)
    assert not problems
    return {clip.id: clip for clip in clips}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def test_every_perturbation_of_the_benchmark_is_written_and_can_be_run(project):
    unpack_corpora(Path("corpora"))
    Path("csbench.toml").write_text(
        '[conditions]\ncorpora = "corpora"\n' + Path("csbench.toml").read_text()
    )
    saved("data/a.flac", rendered("clean", SPEECH[0]).samples[8000:24_000])
    project.set_clips([{"audioPath": "a.flac"}])
    keys = {s.key for s in SCENARIOS.values() if s.kind == "perturbation" and ":" in s.name}
    project.csbench("perturb", *(f"--condition={key}" for key in keys), "--output", "out")
    clips = opened("out/metadata.jsonl").values()
    assert len(keys) == 25 and len(clips) == 100
    assert {clip.fields["condition"] for clip in clips} <= set(SCENARIOS)
    assert len({Path(clip.source.path).read_bytes() for clip in clips}) >= 98  # rooms may be shared
    project.run("--manifest", "out/metadata.jsonl")
    assert project.system()["answered"] == 100


def test_references_keep_their_tags_and_follow_the_tempo(project):
    spec = "background_voice:2+tempo_up:4"
    project.csbench("perturb", "--manifest", DEMO, "--condition", spec, "--output", "out")
    before, after = opened(DEMO), opened("out/metadata.jsonl")
    assert list(before) == list(after)
    for old, new in zip(before.values(), after.values(), strict=True):
        assert (new.languages, new.reference.text) == (old.languages, old.reference.text)
        assert old.fields.items() <= new.fields.items()
        tags = ([(w.text, w.language) for w in c.reference.words()] for c in (old, new))
        assert next(tags) == next(tags)
        ends = [segment.end_ms for segment in new.reference.segments]
        assert ends == [round(segment.end_ms / 2) for segment in old.reference.segments]
    first, *others = before.values()
    assert np.array_equal(
        rendered("clean", after[first.id]).samples, rendered(spec, first, *others).samples
    )
    assert "mix" in {each.label for each in after[first.id].reference.labels}


def test_no_file_is_replaced_and_the_same_work_resumes(project):
    project.add_clips(2)
    original = contents("data")
    command = ["perturb", "--condition", "gnoise:1", "--output"]
    assert "already holds audio, manifest.json" in project.csbench(*command, "data", status=2)
    assert "can't use" in project.csbench(*command, "data/manifest.json", status=2)
    assert contents("data") == original

    project.csbench(*command, "out")
    Path("out/README.md").write_text("my notes")
    whole = contents("out")
    Path("out/audio/gnoise-1/c1.flac").unlink()
    Path("out/metadata.jsonl").unlink()
    project.csbench(*command, "out")
    project.csbench(*command, "out", "--condition", "echo:1", status=2)
    assert contents("out") == whole


@pytest.fixture
def awkward(project):
    """Ids that are no file names or that name a split, and fields that are stale or mixed."""
    ids = ["../up", "A", "a", "night-train", "test_1"]
    extras = [{"age": 3, "path": "old.mp3"}, {"age": "old"}, {"duration": 99}, {}, {"text": None}]
    pairs = enumerate(zip(ids, extras, strict=True))
    project.set_clips([project.clip(n + 1, id=name, **extra) for n, (name, extra) in pairs])
    reference = {"audioId": "A", "segments": [{"text": "hola", "language": "es"}]}
    Path("data/ground-truth").mkdir()
    Path("data/ground-truth/A.json").write_text(json.dumps(reference))
    project.csbench(
        "perturb", "--condition", "clean", "--condition", "speedup:4", "--output", "out"
    )
    return [f"{name}@{condition}" for name in ids for condition in ("clean", "speedup:4")]


def test_awkward_ids_and_fields_survive(awkward):
    clips = opened("out/metadata.jsonl")
    assert list(clips) == awkward and len(list(Path("out/audio").glob("*/*.flac"))) == 10
    assert clips["a@speedup:4"].fields["duration"] == 0.05
    assert clips["../up@clean"].fields["age"] == "3" and "path" not in clips["../up@clean"].fields
    assert clips["test_1@clean"].reference is None


def test_hugging_face_opens_it(request):
    datasets = pytest.importorskip("datasets")
    ids = request.getfixturevalue("awkward")
    for path, options in (("audiofolder", {"data_dir": "out"}), ("./out", {})):
        # Streamed as tables, because `datasets` wants torchcodec to store or decode audio.
        loaded = datasets.load_dataset(path, cache_dir="hub", streaming=True, **options)
        assert list(loaded) == ["train"]
        rows = [table.to_pylist()[0] for table in loaded["train"].with_format("arrow")]
        assert sorted(row["id"] for row in rows) == sorted(ids)
        assert all(Path(row["audio"]["path"]).is_file() for row in rows)


def test_conditions_lists_everything_and_expands_specs(project):
    project.configure('[conditions.noises]\ncafe = "cafe.flac"')
    saved("cafe.flac", [0.5])
    listing = project.csbench("conditions")
    listed = {line.split()[0] for line in listing.splitlines() if line}
    assert {s.key for s in SCENARIOS.values()} | {"cafe", "room", "opus", "clean"} <= listed
    assert "openslr.org/17" in listing
    assert project.csbench("conditions", "g711+echo:2").split() == ["g711+echo:2"]
    assert "Did you mean echo" in project.csbench("conditions", "eco", status=2)
