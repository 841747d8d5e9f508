"""A results folder stands alone, and its runs accumulate but never mix."""

import json
import shutil
import sqlite3
import subprocess
import sys

from hypothesis import example, given
from hypothesis import strategies as st

import csbench
from csbench.storage.names import FolderNames
from tests.support.audio import numbered_wav
from tests.support.fake_openai import error, reply, stall
from tests.support.server import wait_until


def write_reference(folder, clip_id, text):
    folder.mkdir(exist_ok=True)
    body = {"audioId": clip_id, "segments": [{"text": text}]}
    (folder / f"{clip_id}.json").write_text(json.dumps(body))


def test_a_run_writes_the_documented_files(project):
    project.add_clips(2, speaker="a")
    project.run()
    assert (project.results / "fake/c1/raw.json").read_bytes() == b'{"text": "Clip number 1."}'
    assert project.read("fake/c1/transcript.json")["text"] == "Clip number 1."
    assert project.read("fake/c1/scores.json")["wer"]["referenceLength"] == 3
    report = project.read("report.json")
    assert report["formatVersion"] == 1
    assert report["provenance"]["providers"][0]["info"]["settings"]["model"] == "gpt-transcribe"
    markdown = (project.results / "report.md").read_text(encoding="utf-8")
    assert "| fake | c1 | answered | 0.0% |" in markdown
    assert "| fake | no | no | no | no | no | no |" in markdown
    assert report["disclaimer"] in markdown
    with sqlite3.connect(project.results / "results.sqlite") as db:
        assert db.execute("SELECT sum(reference_length) FROM trial_scores").fetchone() == (6,)
        assert db.execute("SELECT DISTINCT fields FROM clips").fetchall() == [('{"speaker":"a"}',)]


def test_errors_pool_over_words_and_silence_adds_insertions(project, server):
    texts = ["a b c d e f g h", "x", ""]
    project.set_clips([project.clip(number, text=text) for number, text in enumerate(texts)])
    server.say = lambda call: ["a b c d e f g h", "y", "thank you"][call.clip]
    project.run()
    assert project.system()["wer"]["rate"] == 3 / 9
    assert project.read("fake/c2/scores.json")["wer"]["rate"] is None


def test_a_provider_that_answered_nothing_has_no_wer(project, server):
    project.add_clips(2)
    server.behave = lambda call: error(400) if call.fields["model"] == "bad" else None
    project.run("--provider", "fake:bad", status=1)
    assert project.system("fake:bad")["wer"]["status"] == "not_available"
    assert project.system()["commonClips"] == 2
    project.run(status=0)


def test_it_is_scored_and_reported_with_nothing_else_left(project, server):
    project.add_clips(3)
    project.run()
    project.results = project.results.rename(project.folder / "moved")
    for name in ("data", "cache", "moved/fake"):
        shutil.rmtree(project.folder / name)
    (project.folder / "csbench.toml").unlink()
    project.csbench("score", "--results", "moved", "--normalizer", "none")
    (project.results / "report.json").unlink()
    project.csbench("report", "--results", "moved")
    assert project.read("report.json")["signature"].startswith("norm:none/1")
    assert project.system()["wer"]["errors"] == 6
    assert project.read("fake/c0/raw.json") == {"text": "Clip number 0."}
    assert csbench.load_results("moved").systems[0].wer.errors == 6
    assert len(server.calls) == 3


def test_a_clip_is_scored_once_it_has_a_reference(project, server):
    project.add_clips(2, text=None)
    assert "for want of a reference: 2 clips" in project.run()
    assert project.read("fake/c0/scores.json")["wer"]["status"] == "not_available"
    write_reference(project.folder / "data/ground-truth", "c0", "clip number nothing")
    project.csbench("score")
    assert (project.system()["wer"]["errors"], project.system()["unreferenced"]) == (1, 1)

    write_reference(project.folder / "other", "c1", "clip")
    project.csbench("score", "--groundTruth", "other")
    assert project.system()["wer"]["errors"] == 3
    write_reference(project.folder / "other", "typo", "clip")
    assert "'typo' matches no clip" in project.csbench("score", "--groundTruth", "other", status=2)
    assert len(server.calls) == 2


def test_score_takes_no_reference_that_describes_other_audio(project):
    project.add_clips(1)
    project.run()
    project.set_clips([project.clip(5, id="c0")])
    assert "audio has changed too" in project.csbench("score")
    assert project.system()["wer"]["errors"] == 0


def test_every_provider_is_scored_on_the_same_references_and_settings(project):
    project.add_clips(2)
    project.run()
    project.set_clips([project.clip(0, text="Clip"), project.clip(1)])
    project.run(provider="fake:b")
    assert project.system()["wer"] == project.system("fake:b")["wer"]
    project.run("--normalizer", "none", provider="fake:b")
    assert project.system()["wer"] == project.system("fake:b")["wer"]
    assert project.system()["wer"]["errors"] == 4


def test_changed_settings_start_afresh_and_spare_the_users_files(project, server):
    project.add_clips(3)
    project.run()
    (project.results / "fake/c2/notes.txt").write_text("mine")
    project.configure(fake={"type": "openai", "base_url": server.url, "model": "newer"})
    assert "start afresh" in project.run("--limit", 1)
    assert project.system()["clips"] == 1
    assert not (project.results / "fake/c1").exists()
    assert [path.name for path in (project.results / "fake/c2").iterdir()] == ["notes.txt"]


def test_a_limit_drops_no_earlier_trial(project):
    project.add_clips(3)
    project.run()
    project.run("--limit", 1)
    assert project.system()["answered"] == 3


def test_changed_audio_makes_other_providers_trials_pending(project):
    project.add_clips(2)
    project.run()
    (project.folder / "data/audio/1.wav").write_bytes(numbered_wav(9))
    project.run(provider="fake:b")
    assert (project.system()["answered"], project.system()["pending"]) == (1, 1)
    assert not (project.results / "fake/c1").exists()


def test_a_different_dataset_is_refused_and_a_moved_one_is_not(project, server):
    project.add_clips(2)
    project.run()
    other = project.folder / "data/other.json"
    other.write_text(json.dumps([project.clip(5, id="c0"), project.clip(6, id="c1")]))
    assert "--output" in project.run("--manifest", other, status=2)
    (project.folder / "data").rename(project.folder / "moved")
    project.run("--manifest", "moved/manifest.json")
    assert len(server.calls) == 2


def test_a_response_that_cannot_be_parsed_is_kept_and_blames_no_one(project, server):
    project.add_clips(1)
    server.behave = lambda call: reply(json={"text": "hi", "segments": [7]})
    project.run(status=1)
    project.run(status=1)
    assert len(server.calls) == 1
    assert project.read("fake/c0/error.json")["status"] == "pending"
    assert project.read("fake/c0/raw.json")["segments"] == [7]


def test_a_second_run_into_the_same_folder_is_refused(project, server):
    project.add_clips(1)
    server.behave = lambda call: stall
    with project.start("run", "--provider", "fake") as first:
        wait_until(lambda: server.calls)
        output = project.run(status=2)
        first.kill()
    assert "another csbench is writing" in output


def test_a_users_own_report_is_not_overwritten(project):
    project.add_clips(1)
    (project.folder / "report.md").write_text("mine")
    assert "is not csbench's" in project.run("--output", ".", status=2)


def test_awkward_ids_stay_inside_the_folder_and_stay_text(project):
    ids = ["../../up", "/root", "a/b", "a_b", "A_B", "CON", ".", "x" * 400, "<b>|*我*\x1b[2J\n!"]
    project.set_clips([project.clip(number, id=name) for number, name in enumerate(ids)])
    project.run()
    written = project.folder.rglob("transcript.json")
    found = {json.loads(path.read_bytes())["audioId"]: path.parents[1] for path in written}
    assert found == dict.fromkeys(ids, project.results / "fake")
    assert r"| \<b\>\|\*我\* \[2J ! |" in (project.results / "report.md").read_text(
        encoding="utf-8"
    )


@given(st.lists(st.text(max_size=120) | st.text("aA:/._ ", max_size=3), unique=True))
@example(["é", "e\u0301", "É", "ß", "SS"])
def test_folder_names_are_safe_and_distinct(ids):
    names = FolderNames([])
    claimed = [names.claim(each) for each in ids]
    assert len({name.casefold() for name in claimed}) == len(ids)
    for name in claimed:
        assert 0 < len(name.encode()) <= 100
        assert not set(name) & set('/\\:*?"<>|\0')
        assert name == name.strip(". ")


def test_a_script_needs_no_main_guard(project, server):
    project.add_clips(2)
    script = """import asyncio, csbench
print(asyncio.run(csbench.run(providers="fake")).systems[0].wer.rate)"""
    (project.folder / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0.0\n", "")
