"""Past each limit comes a message, and soon. Input that once took minutes takes none."""

import json
import os
import threading
import time
import tracemalloc
from pathlib import Path

import pytest

import csbench
from csbench.api.config import load_config
from csbench.errors import InputError
from csbench.formats import files, limits, spool
from csbench.formats.datasets.read import iter_dataset
from tests.formats.test_formats import BOTH, ONE, SAID, problems_in, texts
from tests.formats.test_layouts import problems_in as dataset_problems
from tests.formats.test_layouts import read as read_clips
from tests.support.files import write
from tests.support.paths import ROOT

posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes and devices")


@pytest.fixture
def quickly():
    """In CPU time, which a busy machine doesn't stretch."""
    started = time.process_time()
    yield
    assert time.process_time() - started < 5


def nested(depth):
    return "[" * depth + "]" * depth


def test_the_docs_give_every_limit():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    for name, value in vars(limits).items():
        if name.isupper() and name != "MB":
            shown = f"{value // limits.MB:,} MB" if name.startswith("LARGEST") else f"{value:,}"
            assert f"| {shown} " in page, name


@pytest.mark.parametrize(
    ("name", "size", "read"),
    [
        ("a.jsonl", limits.LARGEST_ROWS, dataset_problems),
        ("a.csv", limits.LARGEST_ROWS, problems_in),
        ("a.srt", limits.LARGEST_TEXT, problems_in),
    ],
)
def test_a_file_that_is_too_large_is_refused_unread(quickly, name, size, read):
    os.truncate(write(name, ""), size + 1)
    assert f"{name}: it is over {size // limits.MB:,} MB" in read(name)


@posix
def test_a_device_or_an_idle_pipe_is_refused(quickly, monkeypatch):
    monkeypatch.setattr(files, "PIPE_SECONDS", 0.01)
    os.mkfifo("idle.txt")
    assert problems_in("idle.txt") == "idle.txt: this is a pipe, and nothing was written to it"
    assert "/dev/zero:1: text holds no NUL" in dataset_problems("/dev/zero")
    assert load_config(os.devnull).providers == {}


@posix
@pytest.mark.parametrize("name", ["a.tsv", "hyp.txt", "list.json", "a.stm"])
def test_a_pipe_is_read_though_its_writer_is_late(name):
    os.mkfifo(name)
    writer = threading.Timer(0.05, write, [name, BOTH[name]])
    writer.start()
    assert texts(name) == SAID
    writer.join()


@posix
def test_process_substitution_outlasts_the_wait_for_a_writer(monkeypatch):
    monkeypatch.setattr(files, "PIPE_SECONDS", 0.01)
    ours, theirs = os.pipe()
    threading.Timer(0.1, lambda: (os.write(theirs, b"hello"), os.close(theirs))).start()
    assert list(texts(f"/dev/fd/{ours}").values()) == ["hello"]
    os.close(ours)


@pytest.mark.parametrize("size", [1, 2, 7])
def test_no_block_boundary_changes_what_is_read(monkeypatch, size):
    monkeypatch.setattr(files, "_BLOCK", size)
    for name, text in (BOTH | ONE).items():
        if name != "json.txt":  # the start of a .txt is judged from its first block
            found = texts(write(name, "\ufeff" + text.replace("\n", "\r\n")))
            assert found == (SAID if name in BOTH else {"a": "hello, señor good day"}), name
    assert "a.lab:3: this is not UTF-8" in problems_in(write("a.lab", b"\xc3\xb1\n\nab\xff\n"))


@pytest.mark.parametrize("depth", [limits.DEEPEST, 900, 100_000])
@pytest.mark.parametrize("form", ["{}", "[\n{}]"])
def test_deep_json_is_refused(depth, form):
    row = f'{{"path": "a.wav", "text": "hi", "more": {nested(depth)}}}'
    for read in (problems_in, dataset_problems):
        assert "nested too deeply; the limit is 100" in read(write("a.json", form.format(row)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[conditions]\nseed = {nested(100)}", "conditions.seed: it is nested too deeply"),
        (f"seed = {nested(100_000)}", "csbench.toml: it is nested too deeply"),
        ("\n" + "a." * 500_000 + "a = 1", "csbench.toml:2: it is nested too deeply"),
        ("[" + "'a' . " * 200_000 + "a]", "csbench.toml:1: it is nested too deeply"),
        ("a = " + "9" * 100_000, "up to 100 digits"),
        ("[conditions]\nseed = 0x" + "f" * 5000, "conditions.seed: a number can have up to"),
        ('[run]\ncache = "\\u0000"', "run.cache: a setting can't hold a NUL"),
        ("[run]\ndraws = 100_001", "<= 100000 - at `run.draws`"),
        ("#" * (limits.LARGEST_SETTINGS + 1), "it is over 10 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_config_past_a_limit_is_refused(quickly, text, message):
    write("csbench.toml", text)
    with pytest.raises(InputError, match=message):
        load_config(None)


LONG = "a" * (limits.LONGEST_TRANSCRIPT + 1)
RUN = 200_000


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.lab", LONG, "a.lab: a transcript can have up to 5,000,000 characters"),
        ("a.csv", f"id,text\n1,{LONG}", "a.csv:2: a transcript can have up to"),
        ("a.trn", "\n" + LONG * 4, "a.trn:2: a line can have up to 20,000,000"),
        ("a.trn", f"hi ({'1' * 5000})", "a.trn:1: an id can have up to 4,096"),
        ("a.trn", "x\n" * 3_000_000, "more like those, so the rest was not read"),
        ("a.cha", "*A:\t" + "<" * 20 + "a" + "> [x 99]" * 20, "a.cha:1: codes such as [x 3]"),
        ("a.cha", "*A:\t" + "<" * RUN, "a.cha:1: it is nested too deeply"),
        ("a.cha", "*A:\t<" + "a " * 20_000 + ">" + "[@s]" * 20_000, ""),
        ("a.vtt", "00:00.000 --> 00:01.000\n" + "<v.a" * RUN + "<v" + " " * RUN + "a", ""),
        ("a.vtt", "00:00.000 --> 00:01.000\n&#" + "9" * RUN + "\n1:1:" + "," * RUN, ""),
        ("a.csv", "id," + "text," * RUN, "two columns are named 'text'"),
        ("a.csv", "id,text,lang\n1,a,en" + " " * RUN + "x" + "\u0301\u0323" * RUN, ""),
        ("a.json", json.dumps({"id": "a", "text": 1.5, "x" * RUN: 1}), "'text' should be text"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_an_outsize_transcript_is_read_or_refused_at_once(quickly, name, text, message):
    found = problems_in(write(name, text))
    assert message in found if message else not found
    assert len(found) < 10_000


@pytest.mark.parametrize(
    ("said", "normalizer"),
    [
        ("<tag" + " " * RUN + "a", "basic"),
        ("a" + "\u0301\u0323" * RUN, "basic"),
        ("$ " * 50_000 + "a 1", "basic"),
        ("9" * 30_000, "spoken"),
        ("1" + ",000" * 8000, "spoken"),
    ],
    ids=lambda value: ascii(value[:8]),
)
def test_a_long_run_of_anything_is_scored_at_once(quickly, said, normalizer):
    heard = f"{said[: len(said) // 2]} x {said[len(said) // 2 :]}"
    assert csbench.score(said, heard, normalizer=normalizer, terms=["a" * RUN]).wer.errors


def test_folders_without_end_are_refused():
    write("in/" + "a/" * (limits.DEEPEST + 1) + "a.txt", "hi")
    assert "nested too deeply" in problems_in("in")


def test_a_name_that_the_system_refuses_is_named():
    name = "a" * 5000
    assert "it can't be read" in problems_in(name)
    assert "it can't be read" in dataset_problems(name)
    with pytest.raises(InputError, match="it can't be read"):
        load_config(f"{name}/csbench.toml")
    assert load_config(None).path("~no such user", "cache") == Path("~no such user")
    assert read_clips(write("a.csv", f"path,text\na.wav,{name}.txt"))["a"].reference


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv"])
def test_a_manifest_is_not_held_while_its_clips_are_yielded(monkeypatch, name):
    monkeypatch.setattr(spool, "_IN_MEMORY", 4096)
    monkeypatch.setattr(files, "_BLOCK", 4096)
    rows = [{"path": f"{n}.wav", "text": "word " * 40, "speaker": "ana"} for n in range(2000)]
    text = {
        "a.jsonl": "\n".join(map(json.dumps, rows)),
        "a.json": json.dumps(rows),
        "a.csv": "\n".join(map(",".join, [rows[0], *map(dict.values, rows)])),
    }[name]
    write(name, text)
    tracemalloc.start()
    next(clips := iter_dataset(Path(name), None, []))
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 1 + sum(1 for _ in clips) == len(rows)
    assert held < 200 * len(rows)
    assert peak < 700 * len(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"conditions": "srb+srb+srb+srb"}, "is too large"),
        ({"conditions": "+".join(["gain:1"] * 101)}, "a chain can have 100 steps"),
        ({"draws": 100_001}, "draws can be at most 100,000"),
        ({"normalizer": "~no such user/mine.py:clean"}, "there is no normaliser file"),
        ({}, "it is not a file"),
    ],
)
async def test_a_run_past_a_limit_is_refused(project, options, message):
    project.set_clips([project.clip(0) | {"audioPath": "/dev/zero"}])
    with pytest.raises(InputError, match=message):
        await csbench.run(providers="fake", **options)
