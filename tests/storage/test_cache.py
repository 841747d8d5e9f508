import json
import os
import pickle
import shutil
import sqlite3

import pytest

from csbench.errors import StorageError
from csbench.records import Response
from csbench.storage.cache import Cache
from tests.support.audio import numbered_wav
from tests.support.fake_openai import error, stall
from tests.support.server import wait_until


def test_a_moved_clip_is_a_hit_and_changed_bytes_are_a_miss(project, server):
    project.add_clips(2)
    project.run()
    audio = project.folder / "data/audio"
    (audio / "0.wav").rename(audio / "renamed.wav")
    before = (audio / "1.wav").stat()
    (audio / "1.wav").write_bytes(numbered_wav(7))
    os.utime(audio / "1.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    project.set_clips(
        [
            {"id": "new", "audioPath": "audio/renamed.wav", "languagePair": ["es", "en"]},
            {"id": "c1", "audioPath": "audio/1.wav", "languagePair": ["en", "es"]},
        ]
    )
    project.run()
    assert server.answered() == [0, 1, 7]
    assert sorted(path.name for path in (project.results / "fake").iterdir()) == ["c1", "new"]


def test_the_request_is_in_the_key_and_the_limits_are_not(project, server, monkeypatch):
    project.add_clips(1)
    project.run()
    monkeypatch.setenv("OTHER_KEY", "another")
    base = {"type": "openai", "base_url": server.url}
    limits = {"timeout": 9, "concurrency": 1, "requests_per_minute": 9, "api_key_env": "OTHER_KEY"}
    project.configure(
        renamed=base | limits, model=base | {"model": "m"}, hint=base | {"options": {"prompt": "x"}}
    )
    project.run(provider="renamed")
    assert len(server.calls) == 1
    project.run("--provider", "hint", provider="model")
    assert len(server.calls) == 3


def test_losing_the_cache_costs_nothing_while_the_results_stand(project, server):
    project.add_clips(3)
    project.run()
    shutil.rmtree(project.folder / "cache")
    project.run()
    project.run("--output", "elsewhere")
    assert len(server.calls) == 3


def test_refresh_resumes_and_keeps_the_earlier_responses(project, server):
    project.add_clips(6)
    project.run()
    server.say = lambda call: "a newer model"
    server.behave = lambda call: stall if call.clip >= 4 else None
    with project.start("run", "--provider", "fake", "--refresh") as process:
        wait_until(lambda: len(server.calls) == 12)
        wait_until(lambda: len(list(project.results.glob("fake/*/scores.json"))) == 4)
        process.kill()
    server.behave = lambda call: None
    project.run("--refresh")
    assert len(server.calls) == 14
    assert project.read("fake/c5/transcript.json")["text"] == "a newer model"

    project.run()
    assert len(server.calls) == 14
    project.run("--refresh")
    assert len(server.calls) == 20
    held = [json.loads(line) for line in project.csbench("cache", "--export").splitlines()]
    assert len(held) == 18
    assert all(each["superseded"] for each in held if "Clip number" in each["raw"])


def test_a_refresh_never_falls_back_on_an_old_answer(project, server):
    project.add_clips(2)
    project.run()
    server.behave = lambda call: error(400) if call.clip == 1 else None
    project.run("--refresh", status=1)
    project.run(status=1)
    assert project.system()["failed"] == 1


def test_clearing_asks_first_and_spares_other_providers(project):
    project.add_clips(2)
    project.run("--provider", "fake:other")
    assert "Delete 2 responses" in project.csbench(
        "cache", "--clear", "fake", typed="n\n", status=1
    )
    assert len(project.csbench("cache").splitlines()) == 3
    project.csbench("cache", "--clear", "fake", typed="y\n")
    [_, row] = project.csbench("cache").splitlines()
    assert row.split()[:2] == ["fake:other", "2"]


class OpensFile:
    def __reduce__(self):
        return open, ("unpickled", "w")


@pytest.mark.parametrize(
    ("mode", "value"), [(4, pickle.dumps(OpensFile())), (1, b"damaged"), (1, 7), (2, None)]
)
def test_a_row_that_is_not_ours_is_a_miss_and_is_never_unpickled(tmp_path, mode, value):
    with Cache(tmp_path) as cache:
        cache.keep("p", [("key", Response(b"{}", 1, 1))])
    with sqlite3.connect(tmp_path / "cache.db") as db:
        db.execute("UPDATE Cache SET mode = ?, value = ? WHERE key != 'format'", [mode, value])
    with Cache(tmp_path) as cache:
        assert cache.response("key") is None
    assert not (tmp_path / "unpickled").exists()


def test_nothing_is_evicted_and_nothing_is_left_in_unsynced_side_files(tmp_path):
    Cache(tmp_path)._disk.reset("size_limit", 1 << 20)
    responses = [(str(n), Response(os.urandom(100_000), 1, 1)) for n in range(40)]
    with Cache(tmp_path) as cache:
        for response in responses:
            cache.keep("p", [response])
        assert all(cache.response(key) == response for key, response in responses)
        assert cache._disk._sql("PRAGMA synchronous").fetchone() == (2,)
    assert not list(tmp_path.rglob("*.val"))


def test_a_file_that_is_no_cache_is_a_clear_error(tmp_path):
    (tmp_path / "cache.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match="can't use the cache in"):
        Cache(tmp_path)
