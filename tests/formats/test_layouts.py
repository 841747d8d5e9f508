"""Datasets that are more than a JSON manifest."""

import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from csbench.errors import InputError
from csbench.formats.datasets.read import read_dataset
from tests.formats.test_formats import OTHERS, PIECES
from tests.support.audio import numbered_wav
from tests.support.files import write

SAID = {"a": "clip number 1", "b": "clip number 2"}
A, B = numbered_wav(1), numbered_wav(2)
LAYOUTS = {
    "set/list.csv": {
        "list.csv": "File Name;Transcript\naudio\\a.wav;clip number 1\naudio/b.wav;clip number 2\n",
        "audio/a.wav": A,
        "audio/b.wav": B,
    },
    "set/test.tsv": {
        "test.tsv": "client_id\tpath\tsentence_id\tsentence\tage\tlocale\n"
        "x\ta.wav\t1\tclip number 1\t\ten\ny\tb.wav\t1\tclip number 2\t\ten\n",
        "clips/a.wav": A,
        "clips/b.wav": B,
    },
    "set/wav.scp": {
        "wav.scp": "one set/1.wav\ntwo 2.wav\n",
        "segments": "a one 0 0.05\nb two 0.02 -1\n",
        "text": "b clip number 2\na clip number 1\n",
        "utt2spk": "a ana\nb bo\n",
        "1.wav": A,
        "2.wav": B,
    },
    "set": {
        "README": "About",
        "a.WAV": A,
        "a.txt": "clip number 1",
        "more/b.wav": B,
        "transcripts/b.lab": "clip number 2",
        "cover.jpg": b"\xff",
    },
    "set/": {
        "metadata.csv": "file_name,transcription\na.wav,clip number 1\nb.wav,clip number 2\n",
        "a.wav": A,
        "b.wav": B,
    },
}


def lay_out(files):
    for name, content in files.items():
        write(f"set/{name}", content)


def read(manifest, ground_truth=None):
    problems = []
    clips = read_dataset(Path(manifest), ground_truth and Path(ground_truth), problems)
    assert problems == []
    return {clip.id: clip for clip in clips}


def texts(clips):
    return {name: clip.reference and clip.reference.text for name, clip in clips.items()}


def problems_in(manifest):
    problems = []
    try:
        read_dataset(Path(manifest), None, problems)
    except InputError as error:
        problems.append(str(error))
    return "\n".join(problems)


def errors(project):
    wer = project.system()["wer"]
    return wer["errors"], wer["referenceLength"]


@pytest.mark.parametrize("manifest", LAYOUTS)
def test_each_layout_runs_and_is_scored_again_after_an_edit(project, server, manifest):
    lay_out(LAYOUTS[manifest])
    assert texts(read(manifest)) == SAID
    project.run("--manifest", manifest)
    assert errors(project) == (0, 6)
    files = LAYOUTS[manifest].items()
    lay_out({k: v.replace("number 1", "number nine") for k, v in files if isinstance(v, str)})
    project.csbench("score")
    assert (errors(project), len(server.calls)) == ((1, 6), 2)


def test_a_dataset_is_the_same_by_its_folder_or_its_manifest_and_no_other_is(project):
    lay_out(LAYOUTS["set/"])
    project.run("--manifest", "set")
    write("set/metadata.csv", "file_name,text\na.wav,clip number 1\n")
    project.run("--manifest", "set/metadata.csv")
    write("other/a.wav", numbered_wav(3))
    assert "a different dataset" in project.run("--manifest", "other", status=2)


def test_one_file_of_any_format_is_ground_truth_and_turns_only_add_to_it(project):
    lay_out({"a.wav": A, "b.wav": B})
    project.run("--manifest", "set", "--ground-truth", write("ref.trn", "clip number 1 (a.wav)"))
    assert errors(project) == (0, 3)
    shutil.rmtree("set")
    write("ref.trn", "clip number 1 (a)\nclip number nine (b)")
    project.csbench("score")
    assert errors(project) == (1, 6)
    project.csbench("score", "--ground-truth", write("who.rttm", OTHERS["a.rttm"]))
    assert errors(project) == (1, 6)


def test_kaldi_segments_are_stretches_of_a_recording():
    lay_out(LAYOUTS["set/wav.scp"] | {"utt2lang": "a spa\n"})
    a, b = read("set").values()
    assert [(c.source.start_ms, c.source.end_ms) for c in (a, b)] == [(0, 50), (20, None)]
    assert (a.fields, a.languages) == ({"speaker": "ana", "recording": "one"}, ("es",))


def test_a_command_in_wav_scp_is_reported_and_not_run():
    lay_out({"wav.scp": "a touch ran |\n", "text": "a hi\n"})
    assert "wav.scp:1: 'a' comes from a command" in problems_in("set")
    assert not list(Path().rglob("ran"))


def test_a_librispeech_tree_has_speakers():
    chapter = "test-clean/61/70968/61-70968"
    lay_out({f"{chapter}-0000.flac": A, f"{chapter}.trans.txt": "61-70968-0000 HE BEGAN\n"})
    lay_out(dict.fromkeys(["SPEAKERS.TXT", "README.TXT", "LICENSE.TXT", "BOOKS.TXT"], "1 | x"))
    [clip] = read("set").values()
    assert (clip.id, clip.reference.text) == ("61-70968-0000", "HE BEGAN")
    assert clip.fields["speaker"] == "61"


def test_audio_files_that_share_a_name_each_get_the_transcript_beside_them():
    lay_out({"x/a.wav": A, "y/a.wav": B, "y/a.txt": "two", "y/a.rttm": OTHERS["a.rttm"]})
    clips = read("set")
    assert texts(clips) == {"x/a.wav": None, "y/a.wav": "two"}
    assert clips["y/a.wav"].reference.turns
    assert texts(read("set/y/a.wav")) == {"a": "two"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.wav": A, "aa.txt": "hi"}, "aa.txt: the id 'aa' matches no clip"),
        ({"a.wav": A, "a.docx": "hi"}, "a.docx: this is no transcript format"),
        ({"a.wav": A, "a.txt": "hi", "more/a.txt": "ho"}, "'a' has a reference in set/a.txt"),
        ({"notes.txt": "hi"}, "set: it holds no audio"),
        ({"metadata.csv": "", "manifest.json": ""}, "name the one to read"),
        (
            {"metadata.csv": "path,text\na.wav,a.txt", "a.txt": "hi"},
            ":2: its text is a file's name",
        ),
        ({"validated.tsv": "", "clips/a.mp3": A}, "name one part of Common Voice"),
        ({"wav.scp": "a a.wav", "segments": "u b 0 1"}, "segments:1: the recording 'b' is not in"),
        ({"wav.scp": "a a.wav", "text": "a hi\nb ho"}, "text:2: the id 'b' matches no clip"),
    ],
)
def test_a_broken_layout_is_explained(files, message):
    lay_out(files)
    assert message in problems_in("set")


@pytest.mark.parametrize("manifest", ["set/list.csv", "set/test.tsv", "set/wav.scp"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_damaged_dataset_gives_clips_or_a_message_that_names_the_file(manifest, data):
    files = {name: text for name, text in LAYOUTS[manifest].items() if isinstance(text, str)}
    for name in data.draw(st.lists(st.sampled_from(sorted(files)), max_size=4)):
        at = data.draw(st.integers(0, len(files[name])))
        files[name] = files[name][:at] + data.draw(PIECES) + files[name][at + 1 :]
    lay_out(files)
    if problems := problems_in(manifest):
        assert problems.startswith("set")
    else:
        assert read(manifest)


def test_a_hugging_face_dataset_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    assert "pip install '.[datasets]'" in problems_in("hf:owner/name:en:test")
