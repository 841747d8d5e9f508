"""A crash costs only the call, the trial or the clip that caused it."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

import csbench
from csbench.executors import Crash, Needs, cores, local, map_in_pool, process_pool, threads
from csbench.executors.process import GroupLock
from csbench.runner import check, render
from csbench.runner.transport import upload
from tests.support import risky
from tests.support.fake_openai import error
from tests.support.risky import risk
from tests.support.server import wait_until


async def test_every_innocent_item_of_a_batch_completes():
    items = ["a", "exit", "b", "segfault", "memory", "c", "killed once", "d"]
    with process_pool(2) as pool:
        found = await map_in_pool(pool, risk, items, 3)
    assert [each.how if isinstance(each, Crash) else each for each in found] == [
        "a",
        "crashed (exit status 9)",
        "b",
        f"crashed ({signal.strsignal(signal.SIGSEGV)})",
        "ran out of memory",
        "c",
        "killed once",
        "d",
    ]


def test_a_kill_from_outside_is_not_held_against_a_call():
    def until_told():
        Path(f"{os.getpid()}.pid").touch()
        while not Path("go").exists():
            time.sleep(0.01)
        return os.getpid()

    with process_pool(1) as pool:
        waiting = pool.submit(until_told)
        for _ in range(2):
            wait_until(lambda: any(Path().glob("*.pid")))
            (mark := next(Path().glob("*.pid"))).unlink()
            os.kill(int(mark.stem), signal.SIGKILL)
        Path("go").touch()
        assert waiting.result() == pool.submit(os.getpid).result()
        with pytest.raises(ZeroDivisionError):
            pool.submit(divmod, 1, 0).result()


def test_a_machine_is_prepared_once_and_may_take_fewer_processes():
    def prepare():
        Path("prepared").mkdir()
        return 1

    with process_pool() as shared, shared.apart(Needs(prepare=prepare)) as pool:
        calls = [pool.submit(lambda: (os.getpid(), threads())) for _ in range(4)]
        [(_, share)] = {call.result() for call in calls}
        assert (pool.size, share) == (1, shared.size)


SCRIPT = """
import os, signal, subprocess, time
from csbench.executors import process_pool

def work():
    print("printing does no harm")
    for each in stops:
        os.killpg(0, each)
    (child := subprocess.Popen(["sleep", "60"])).terminate()
    return os.getpid(), child.wait()

for each in (stops := [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]):
    signal.signal(each, lambda *_: None)
with process_pool(1) as pool:
    first = pool.submit(os.getpid)
    while not first.done():  # while it starts, too
        os.killpg(0, signal.SIGTERM)
        time.sleep(0.005)
    assert pool.submit(work).result() == (first.result(), -signal.SIGTERM)
    print(first.result(), flush=True)
    pool.submit(time.sleep, 60).result()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no process groups")
def test_workers_outlast_signals_to_the_group_but_not_a_script_with_no_main_guard():
    Path("script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as script:
        worker = psutil.Process(int(script.stdout.readline()))
        script.kill()
    wait_until(lambda: has_ended(worker))


def test_shutting_down_ends_unfinished_calls_and_what_they_started():
    with process_pool(1) as pool:
        child = psutil.Process(pool.submit(lambda: subprocess.Popen(["sleep", "60"]).pid).result())
        calls = [pool.submit(time.sleep, 60) for _ in range(2)]
    for call in [*calls, pool.submit(int)]:
        assert "have been stopped" in str(call.exception(0))
    wait_until(lambda: has_ended(child))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("files", "is_limited"),
    [
        ({"cpu.max": "50000 100000"}, True),
        ({"cpu.max": "max 100000"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, False),
    ],
)
def test_a_containers_quota_limits_the_cores(monkeypatch, files, is_limited):
    monkeypatch.setattr(local, "_CONTROL_GROUP", Path())
    unlimited = cores.__wrapped__()
    Path("cpu").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    assert cores.__wrapped__() == (1 if is_limited else unlimited)


def test_groups_hold_the_lock_in_order_of_arrival():
    lock, inside, leave = (
        GroupLock(),
        [],
        {name: threading.Event() for name in ("a1", "a2", "b1", "a3")},
    )

    def visit(name):
        with lock.held_by(name[0]):
            inside.append(name)
            leave[name].wait()

    for name in leave:
        threading.Thread(target=visit, args=[name], daemon=True).start()
        time.sleep(0.05)
    assert inside == ["a1", "a2"]
    for event in leave.values():
        event.set()
    wait_until(lambda: inside == list(leave))


def causes(project):
    return {
        each["audioId"]: (each["status"], each["cause"]) for each in project.read("errors.json")
    }


def test_a_crash_in_scoring_leaves_that_trial_pending_until_it_is_scored_again(project, server):
    shutil.copy(risky.__file__, ".")
    rows = [project.clip(number) for number in range(5)]
    rows[3]["text"] = rows[4]["text"] = "exit"
    project.set_clips(rows)
    server.say = lambda call: "memory" if call.clip == 1 else f"clip number {call.clip}"
    server.behave = lambda call: error(400) if call.clip == 4 else None
    project.run("--normalizer", "risky.py:risk", status=1)
    assert causes(project) == dict.fromkeys(["c1", "c3", "c4"], ("pending", "scoring"))
    assert "ran out of memory" in project.read("fake/c1/error.json")["message"]
    assert project.read("fake/c1/raw.json") == {"text": "memory"}
    assert project.system()["wer"]["referenceLength"] == 6

    project.csbench("score", "--normalizer", "basic", status=1)
    assert causes(project) == {"c4": ("failed", "rejected")}
    assert (project.system()["answered"], len(server.calls)) == (4, 5)


def test_a_crash_in_an_engine_or_a_parser_leaves_that_trial_pending(project):
    shutil.copy(risky.__file__, ".")
    says = {"1": "exit", "2": "parse exit"}
    project.configure(own={"type": "risky:Engine", "options": says})
    project.add_clips(3)
    project.run(provider="own", status=1)
    assert causes(project) == {"c1": ("pending", "internal"), "c2": ("pending", "parse")}
    assert project.read("own/c2/raw.json") == "parse exit"
    assert project.system("own")["answered"] == 1


def test_perturb_leaves_out_the_clip_that_crashed_until_it_is_run_again(project):
    shutil.copy(risky.__file__, ".")
    project.configure('[conditions.custom.own]\nfunction = "risky.py:effect"\nseverities = [1]')
    project.add_clips(3)
    command = ["perturb", "--condition", "own", "--output", "out"]
    assert "Left out own/c1" in project.csbench(*command, status=1)
    assert len(Path("out/metadata.jsonl").read_text().splitlines()) == 2
    Path("mended").touch()
    project.csbench(*command)
    assert len(Path("out/metadata.jsonl").read_text().splitlines()) == 3


async def test_audio_that_crashes_a_library_leaves_its_own_trial_pending(
    project, server, monkeypatch
):
    def crashing(real, name):
        return lambda *args: risk("exit") if f"/{name}.wav" in repr(args) else real(*args)

    monkeypatch.setattr(check, "_inspect", crashing(check._inspect, 1))
    monkeypatch.setattr(upload, "_in_memory", crashing(upload._in_memory, 2))
    monkeypatch.setattr(render, "_render", crashing(render._render, 3))
    rows = [project.clip(number, seconds=1) for number in range(5)]
    rows[1] |= {"offset": 0.1, "duration": 0.5}  # a whole WAV file isn't decoded to be checked
    project.set_clips(rows)
    project.configure(fake={"type": "openai", "base_url": server.url, "max_upload_mb": 0.03})
    await csbench.run(providers="fake", conditions=["clean", "gain:1"])
    pending = {(e["audioId"], e["condition"], e["cause"]) for e in project.read("errors.json")}
    assert pending == {
        ("c1", "clean", "internal"),
        ("c1", "gain:1", "internal"),
        ("c2", "clean", "internal"),
        ("c3", "gain:1", "condition"),
    }
    monkeypatch.undo()
    monkeypatch.chdir(project.folder)
    summary = await csbench.run(providers="fake", conditions=["clean", "gain:1"])
    assert not summary.problems()
