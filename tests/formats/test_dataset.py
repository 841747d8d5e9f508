import json
from pathlib import Path

import pytest

from csbench.formats.datasets.read import read_dataset
from csbench.records import AudioSource
from csbench.text.languages import language_codes


def read(text, name="manifest.jsonl"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode())
    problems = []
    clips = read_dataset(Path(name), None, problems)
    assert problems == []
    return clips


def test_every_problem_is_listed_before_any_request(project, server):
    rows = [project.clip(number) for number in range(5)]
    rows[1]["id"] = "c0"
    rows[2]["audioPath"] = "nowhere.wav"
    (project.folder / "data/audio/3.wav").write_text("not audio")
    lines = [*map(json.dumps, rows), "", "{oops", '{"id": "mute"}', "[]"]
    project.manifest.write_text("\n".join(lines))
    truth = project.folder / "data/ground-truth"
    truth.mkdir()
    (truth / "stray.json").write_text('{"audioId": "stray", "segments": []}')
    (truth / "c0.json").write_text('{\n"segments": [\n}')
    (truth / "c4.json").write_text('{"segments": [{"text": "a", "startMs": 9, "endMs": 1}]}')
    (truth / "._c0.json").write_bytes(b"\0\5")

    output = project.run(status=2)
    for expected in [
        "9 problems",
        "manifest.json:2: duplicate id 'c0', first at data/manifest.json:1",
        "manifest.json:3: the audio of 'c2'",
        "3.wav: it can't be decoded",
        "manifest.json:7: this is not valid JSON",
        "manifest.json:8: it names no audio",
        "manifest.json:9: expected an object",
        "stray.json:1: the id 'stray' matches no clip",
        "c0.json:3: this is not valid JSON",
        "c4.json:1: segment 1: it ends (1 ms) before it starts",
    ]:
        assert expected in output
    assert not server.calls
    assert not project.results.exists()


@pytest.mark.parametrize(
    "text",
    [
        '[{"id": "a", "audioPath": "./a.wav", "languagePair": ["en"], "text": "hi", "sex": "F"}]',
        '{"file_name": "a.wav", "transcription": "hi", "language": "English", "sex": "F"}',
        '{"audio_filepath": "a.wav", "text": "hi", "lang": "en_US", "sex": "F"}',
        '\ufeff\r\n{"Audio Path": " a.wav", "TEXT": "hi", "Language": "ENG", "sex": "F"}\r\n\r\n',
    ],
)
def test_each_style_of_manifest_gives_the_same_clip(text):
    [clip] = read(text, "manifest.json")
    assert (clip.id, clip.languages, clip.reference.text) == ("a", ("en",), "hi")
    assert Path(clip.source.path) == Path("a.wav").absolute()
    assert clip.fields == {"sex": "F"}


def test_a_path_is_relative_to_the_manifest_or_else_to_the_working_folder():
    Path("data/audio").mkdir(parents=True)
    Path("data/audio/a.wav").touch()
    paths = ["audio/a.wav", "./data/audio/a.wav", "audio\\a.wav"]
    rows = [{"id": number, "audioPath": path} for number, path in enumerate(paths)]
    clips = read(json.dumps(rows), "data/manifest.json")
    assert {Path(clip.source.path) for clip in clips} == {Path("data/audio/a.wav").absolute()}


def test_files_that_share_a_name_get_distinct_ids():
    clips = read("\n".join(json.dumps({"file_name": f}) for f in ["x/1.wav", "y/1.wav", "y/2.wav"]))
    assert [clip.id for clip in clips] == ["x/1.wav", "y/1.wav", "2"]


def test_a_nemo_offset_selects_a_stretch_and_a_duration_alone_does_not():
    rows = [{"offset": 1.5, "duration": 2}, {"duration": 2}]
    cut, whole = read("\n".join(json.dumps({"audio_filepath": "/a.wav"} | row) for row in rows))
    assert (cut.source, whole.source) == (AudioSource("/a.wav", 1500, 3500), AudioSource("/a.wav"))


def test_the_first_stretch_of_a_file_may_leave_out_its_offset():
    first, _ = read("path,offset,duration\n/a.wav,,1.5\n/a.wav,1.5,2\n", "manifest.csv")
    assert first.source == AudioSource("/a.wav", 0, 1500)


def test_the_text_is_scored_in_time_order_and_the_words_only_annotate():
    segments = [
        {"startMs": 900, "text": "dos tres", "words": [{"text": "dos", "language": "spa"}]},
        {"startMs": 0, "text": "one", "speaker": 0},
    ]
    Path("ground-truth").mkdir()
    Path("ground-truth/any.JSON").write_text(json.dumps({"audioId": "a", "segments": segments}))
    [clip] = read('{"file_name": "a.wav", "text": "outranked"}')
    assert clip.reference.text == "one dos tres"
    assert clip.reference.segments[0].speaker == "0"
    assert [word.language for word in clip.reference.words()] == ["es"]


@pytest.mark.parametrize(
    ("written", "codes"),
    [
        (["en", "eng", "en-US", "en_us", "english", "EN"], ("en",)),
        (["zh", "cmn", "cmn-Hans-CN", "Mandarin", "zh-tw"], ("zh",)),
        (["pt-br", "es-ar", "fr-CA", "de-ch"], ("pt", "es", "fr", "de")),
        (["en-es", "en, es", "en es", "English/Spanish", "eng-spa"], ("en", "es")),
        ("zh-en", ("zh", "en")),
        (["yue", "Cantonese", "zh-yue"], ("yue",)),
        (["['en', 'es']", "ＥＮ", "es."], ("en", "es")),
        (["", "mixed", "und"], ()),
    ],
)
def test_a_language_has_one_code(written, codes):
    assert language_codes(written) == codes


def test_a_repeated_id_is_a_problem_and_gives_no_clip():
    rows = [{"id": number % 250, "path": f"{number}.wav"} for number in range(251)]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    clips = read_dataset(Path("a.jsonl"), None, problems := [])
    assert [clip.id for clip in clips] == list(map(str, range(250)))
    assert problems == ["a.jsonl:251: duplicate id '0', first at a.jsonl:1"]


def test_a_field_of_any_kind_comes_back_as_it_was_written():
    values = [1, 1.0, True, "1", 2**70, [{"a": None}], *range(200), 1.0, True, {"b": [0.1]}]
    rows = [{"path": f"{number}.wav", "x": value} for number, value in enumerate(values)]
    assert repr([clip.fields["x"] for clip in read(json.dumps(rows))]) == repr(values)
