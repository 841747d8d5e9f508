"""A job is paid for once, whatever happens to its polls or to the run, and is then deleted."""

import itertools
import time

import pytest

from tests.support.fake_openai import reply, stall
from tests.support.server import wait_until
from tests.vendors.bench import JOBS, bench_for


@pytest.fixture
def bench(tmp_path):
    with bench_for(tmp_path, JOBS) as made:
        made.add_clips(3)
        yield made


def for_all(bench, **behaviour):
    for fake in bench.fakes.values():
        vars(fake).update(behaviour)


def kill_when(bench, condition):
    with bench.start("run") as process:
        try:
            wait_until(lambda: all(map(condition, bench.fakes.values())))
        finally:
            process.kill()


def assert_paid(bench, times):
    for name, fake in bench.fakes.items():
        assert (len(fake.billed), fake.jobs) == (times, {}), name
        assert (bench.system(name)["answered"], bench.system(name)["wer"]["errors"]) == (3, 0)


def test_a_killed_run_leaves_jobs_to_collect_and_deletions_to_finish(bench):
    for_all(bench, outcome=lambda job: "running")
    kill_when(bench, lambda fake: sum(job.polls > 0 for job in fake.billed) == 3)

    for_all(bench, outcome=lambda job: "done")
    for_all(bench, fault=lambda step, count: stall if step == "delete" else None)
    kill_when(bench, lambda fake: fake.steps()["delete"] == 3)

    for_all(bench, fault=lambda step, count: None)
    bench.run_all("--max-cost", 0)
    assert_paid(bench, 3)
    assert not any(fake.uploads for fake in bench.fakes.values())
    # Nobody saw when these jobs ended.
    assert bench.heard("gladia-batch", 1)["latencyMs"] is None


def test_polls_that_keep_failing_leave_the_job_pending_and_a_lost_job_is_sent_again(bench):
    bench.set_up(retries=0)
    for_all(bench, fault=lambda step, count: reply(500) if step == "poll" else None)
    bench.run_all(status=1)
    assert bench.causes() == {name: {("pending", "uncollected")} for name in JOBS}

    for_all(bench, fault=lambda step, count: None)
    for fake in bench.fakes.values():
        fake.jobs.popitem()
    bench.run_all()
    assert_paid(bench, 4)


def test_polls_keep_to_the_rate_limit_and_add_little_to_the_latency(tmp_path):
    with bench_for(tmp_path, ["gladia-batch", "soniox-batch"]) as bench:
        free, limited = bench.fakes.values()
        config = bench.folder / "csbench.toml"
        config.write_text(config.read_text() + "requests_per_minute = 240\n")
        bench.add_clips(2)
        for_all(bench, outcome=lambda job: "done" if time.monotonic() > job.at + 1.2 else "running")
        bench.run_all()
    assert all(job.polls <= 3 for job in free.billed)
    assert 1200 <= bench.heard("gladia-batch", 1)["latencyMs"] < 1200 + 500 + 1500
    times = [at for _, at in limited.calls]
    assert all(b - a > 0.6 for a, b in zip(times, itertools.islice(times, 4, None), strict=False))


def test_audio_past_a_length_limit_is_not_uploaded(tmp_path):
    with bench_for(tmp_path, ["gladia-batch"]) as bench:
        bench.add_clips(1)
        wav = tmp_path / "data/audio/0.wav"
        data = wav.read_bytes()  # at one sample a second, it lasts 147 minutes
        wav.write_bytes(data[:24] + (1).to_bytes(4, "little") + data[28:])
        assert "not sent: it lasts 146.7 minutes, and the limit is 135" in bench.run_all(status=1)
    assert not bench.fakes["gladia-batch"].calls
