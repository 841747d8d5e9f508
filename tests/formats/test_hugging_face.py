"""Hugging Face datasets, made by the real library. The hub itself is never asked."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.formats.test_layouts import SAID, A, B, errors, problems_in, read, texts
from tests.support.files import write

pytestmark = pytest.mark.skipif(not find_spec("datasets"), reason="needs the datasets extra")


@pytest.fixture(autouse=True)
def offline(isolated, tmp_path, tmp_path_factory, monkeypatch):
    os.environ.update(HF_HUB_OFFLINE="1", XDG_CACHE_HOME=str(tmp_path / "home"))
    os.environ["HF_DATASETS_CACHE"] = str(tmp_path_factory.getbasetemp() / "datasets")
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def dataset(paths=("a.wav", "b.wav"), sounds=(A, B), **columns):
    from datasets import Audio, ClassLabel, Dataset

    audio = [{"bytes": data, "path": path} for data, path in zip(sounds, paths, strict=True)]
    columns |= {"audio": audio, "path": ["/gone.wav"] * 2, "sentence": list(SAID.values())}
    made = Dataset.from_dict(columns | {"gender": [1, 0]}).cast_column("audio", Audio())
    return made.cast_column("gender", ClassLabel(names=["male", "female"]))


@pytest.mark.parametrize("manifest", ["saved", "both", "set", "set/data/test-0.parquet"])
def test_audio_is_taken_byte_for_byte_and_kept_once(manifest):
    from datasets import DatasetDict

    dataset().save_to_disk("saved")
    DatasetDict(train=dataset(["c.wav", "d.wav"]), test=dataset()).save_to_disk("both")
    dataset().to_parquet("set/data/test-0.parquet")
    dataset(["c.wav", "d.wav"]).to_parquet("set/data/train-0.parquet")
    clips = read(manifest)
    assert texts(clips) == SAID
    assert clips["a"].fields == {"gender": "female"}
    files = [Path(clip.source.path) for clip in clips.values()]
    assert [file.read_bytes() for file in files] == [A, B]
    written = files[0].stat().st_mtime_ns
    files[1].unlink()
    assert read(manifest) == clips
    assert (files[0].stat().st_mtime_ns, files[1].read_bytes()) == (written, B)


@pytest.mark.parametrize(
    ("made", "ids"),
    [
        ({"id": [7, 8]}, ["7", "8"]),
        ({"id": [7, 7]}, ["a", "b"]),
        ({"paths": [None, None]}, ["row-0", "row-1"]),
    ],
)
def test_every_row_gets_an_id_of_its_own(made, ids):
    dataset(**made).to_parquet("a.parquet")
    assert list(read("a.parquet")) == ids


def test_a_changed_file_is_read_again():
    dataset().to_parquet("a.parquet")
    read("a.parquet")
    dataset(["c.wav", "d.wav"]).to_parquet("a.parquet")
    assert list(read("a.parquet")) == ["c", "d"]


def test_a_hub_name_chooses_a_config_and_a_split(project, server):
    """The library takes a folder named owner/name in place of the hub's repository."""
    card = "---\nconfigs:\n" + "".join(
        f"- config_name: {name}\n  data_files:\n  - split: dev\n    path: {name}/*.parquet\n"
        for name in ["en", "es"]
    )
    write("owner/name/README.md", card + "---\n")
    dataset().to_parquet("owner/name/en/0.parquet")
    dataset(["c.wav", "d.wav"]).to_parquet("owner/name/es/0.parquet")
    assert "no split 'test', only dev" in problems_in("hf:owner/name:en:test")
    assert "'en', 'es'" in problems_in("hf:owner/name")
    assert list(read("project/hf:owner/name:es")) == ["c", "d"]

    project.run("--manifest", "hf:owner/name:en:dev")
    assert errors(project) == (0, 6)
    assert "(hf:owner/name:en:dev)" in project.run(
        "--manifest", write("z.wav", A + b"zz"), status=2
    )
    shutil.rmtree("owner")
    project.csbench("score")
    assert (errors(project), len(server.calls)) == ((0, 6), 2)


def test_an_audio_folder_on_the_hub_is_read_too():
    write("owner/name/a.wav", A)
    write("owner/name/metadata.csv", "file_name,text\na.wav,hello\n")
    [clip] = read("hf:owner/name").values()
    assert (clip.id, clip.reference.text, Path(clip.source.path).read_bytes()) == ("a", "hello", A)


def test_what_cannot_be_read_is_named():
    assert "a.parquet: the dataset can't be read" in problems_in(write("a.parquet", "no"))
    assert "hf:owner/absent: the dataset can't be read" in problems_in("hf:owner/absent")


def test_reading_needs_no_pytorch():
    dataset().to_parquet("a.parquet")
    code = (
        "import sys, pathlib; sys.modules.update(torchcodec=None);"
        "from csbench.formats.datasets.read import read_dataset;"
        "print(len(read_dataset(pathlib.Path('a.parquet'), None, [])), 'torch' in sys.modules)"
    )
    os.environ["USE_TORCH"] = "0"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "2 False"
