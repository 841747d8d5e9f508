"""Full disks, read-only folders, and runs that share a folder."""

import asyncio
import ctypes
import itertools
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import partial

import pytest
from aiohttp import web

import csbench
from csbench.runner.tasks import GRACE_SECONDS
from csbench.storage import renderings
from csbench.storage.cache import Cache
from csbench.storage.opening import reserved
from csbench.storage.renderings import RenderingFiles, write_rendering

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs tmpfs and capabilities")


@pytest.fixture
def disk(tmp_path):
    """A small disk of its own."""
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]).returncode:
        pytest.skip("can't mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def without_privilege():
    """For `preexec_fn`. Root may write anywhere, until it gives up CAP_DAC_OVERRIDE."""
    return partial(ctypes.CDLL(None).prctl, 24, 1, 0, 0, 0)


def make_read_only(folder):
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)


@pytest.mark.parametrize("full", [["cache"], ["output"], ["cache", "output"]], ids="+".join)
def test_a_disk_that_fills_stops_the_sending_and_loses_no_response(project, server, disk, full):
    project.add_clips(48)
    options = [each for name in full for each in (f"--{name}", disk / name)]
    server.delay = 0.1
    server.behave = lambda call: fill(disk) if call.clip == 10 else None
    output = project.run(*options, "--provider", "fake:b", status=2)
    assert "Make room" in output
    assert "lost" not in output
    assert all(call.answered for call in server.calls)
    assert len(server.calls) < 72
    assert not list(disk.rglob("*.partial"))

    (disk / "filler").unlink()
    server.delay, server.behave = 0, lambda call: None
    assert "Incomplete" not in project.run(*options, "--provider", "fake:b")
    assert server.answered() == sorted([*range(48)] * 2)
    assert not list(project.folder.rglob("unsaved-*"))


def test_a_slow_answer_is_awaited_when_the_results_fail(project, server):
    async def slowly(request):
        await asyncio.sleep(GRACE_SECONDS + 2)
        return web.json_response({"text": "late"})

    def obstruct(call):
        (project.results / "fake").touch()
        return slowly if call.clip == 1 else None

    project.add_clips(2)
    server.behave = obstruct
    assert "can't use the results" in project.run(status=2)
    with Cache(project.folder / "cache") as cache:
        assert cache.usage()["fake"].responses == len(server.calls)


def test_a_file_size_limit_loses_no_response(project, server):
    import resource

    project.add_clips(60)
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (500_000, 500_000))
    server.say = lambda call: "word " * 1000
    assert "Make room" in project.run(status=2, preexec_fn=limit)
    assert 0 < len(server.calls) < 60
    project.run()
    assert server.answered() == list(range(60))


async def test_a_disk_with_any_room_left_ends_in_a_result_or_a_message(project, server, disk):
    """Each try has more room, and gets further. CSBENCH_DISK_STEP sets how many pages more."""
    project.add_clips(2)
    arguments = {"cache": disk / "cache", "output": disk / "results", "providers": "fake"}
    fill(disk)
    for failures in itertools.count():
        try:
            summary = await csbench.run(**arguments)
            break
        except csbench.CsbenchError as error:
            assert "room" in str(error) or "full" in str(error)
        assert not list(disk.rglob("*.partial"))
        more = 4096 * int(os.environ.get("CSBENCH_DISK_STEP", 16 * 2**failures))
        os.truncate(disk / "filler", (disk / "filler").stat().st_size - more)
    assert failures > 2
    assert summary.systems[0].answered == 2
    assert server.answered() == [0, 1]


def test_a_read_only_folder_is_refused_before_spending_and_can_still_be_read(project, server):
    project.add_clips(2)
    project.run("--limit", 1)
    command = partial(project.csbench, preexec_fn=without_privilege())
    make_read_only(project.results / "fake")
    assert "read-only" in command("run", "--provider", "fake", status=2)
    make_read_only(project.results)
    assert "read-only" in command("run", "--provider", "fake", status=2)
    assert "1 of 2 clips" in command("gate", "--max-wer", "1%", status=1)
    command("export", "--output", "elsewhere")
    reading = [sys.executable, "-c", "import csbench; assert csbench.load_results().systems"]
    subprocess.run(reading, preexec_fn=without_privilege(), check=True)
    make_read_only(project.folder / "cache")
    assert "read-only" in command("run", "--provider", "fake", "--output", "new", status=2)
    assert not (project.folder / "new").exists()
    assert len(server.calls) == 1


def test_two_runs_make_and_share_a_cache_and_pay_once(project, server):
    project.add_clips(40)
    server.delay = 0.3
    runs = [project.start("run", "--provider", "fake", "--output", name) for name in "ab"]
    for each in runs:
        assert "done 40/40" in each.communicate()[0]
        assert each.returncode == 0
    assert " 40 " in project.csbench("cache")
    assert len(server.calls) == 40


def test_a_second_run_is_refused_before_it_reads_the_dataset(project):
    with reserved(project.results):
        assert "another csbench is writing" in project.run("--manifest", "nowhere.json", status=2)
    assert not project.results.exists()


def test_renderings_that_are_evicted_or_damaged_are_made_again(project, server):
    project.set_clips([project.clip(1000 + number) for number in range(8)])
    audio = project.folder / "cache/audio"

    def interfere(call):
        if len(server.calls) == 1:
            paths = sorted(audio.rglob("*.wav"))
            for path in paths[::2]:
                path.unlink()
            for path in paths[1::2]:
                path.write_bytes(b"")

    server.behave = interfere
    project.run("--condition", "gain:1", "--concurrency", 1)
    assert project.system()["answered"] == len(server.calls) == 8

    kept = RenderingFiles(audio.parent).path("ab" * 32, keep=True)
    write_rendering(kept, bytes(2_000_000), durably=True)
    assert "other models: 1 file, 2.0 MB" in project.csbench("cache")
    project.csbench("cache", "--clear-audio")
    project.csbench("cache", "--clear-audio", "all", typed="n\n", status=1)
    assert list(map(str, audio.rglob("*.wav"))) == [kept]
    project.csbench("cache", "--clear-audio", "all", "--yes")
    assert not list(audio.rglob("*.wav"))
    assert len(project.csbench("cache", "--export").splitlines()) == 8


def test_making_room_removes_only_the_oldest_spare_renderings(tmp_path, monkeypatch):
    monkeypatch.setattr(renderings, "LIMIT_BYTES", 4000)
    files = RenderingFiles(tmp_path)
    paths = [files.path(str(number) * 64, keep=number == 0) for number in range(6)]
    own = tmp_path / "audio/spare/11/mine.wav"
    for age, path in enumerate([str(own), *paths]):
        write_rendering(path, bytes(1000), durably=False)
        os.utime(path, (age, age))
    own.with_name(".left.partial").touch()
    assert files.make_room(1000) == 1000
    left = {str(path) for path in tmp_path.rglob("*") if path.is_file()}
    assert left == {str(own), paths[0], *paths[3:]}


def test_spare_renderings_leave_half_of_a_small_disk_free(disk):
    assert RenderingFiles(disk).make_room(1 << 30) == shutil.disk_usage(disk).free // 2
