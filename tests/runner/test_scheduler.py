"""Limits hold, nothing is lost, and nothing finished is paid for twice."""

import asyncio
import itertools
import os
import random
import signal
import socket
import time
from email.utils import formatdate

import psutil
import pytest

from csbench.providers.failure import Cause, Failure, retry_after
from csbench.runner.transport.retry import Retrier
from csbench.runner.transport.throttle import Throttle
from tests.support.fake_openai import FAULTS, FakeOpenAI, error, reply, stall
from tests.support.server import wait_until


def entry(server, **settings):
    return {"type": "openai", "base_url": server.url, **settings}


def test_a_storm_of_faults_loses_nothing_and_pays_once(project, server):
    project.configure(fake=entry(server, timeout=3))
    project.add_clips(60)
    chance, faults = random.Random(1), list(FAULTS.values())
    script = {(n, 0): faults[n % len(faults)] for n in range(45)}
    script |= {(n, 1): chance.choice(faults) for n in range(0, 45, 4)}
    server.behave = lambda call: script.get((call.clip, call.attempt))

    project.run("--concurrency", 8)
    assert server.answered() == list(range(60))
    assert len(server.calls) == 60 + len(script)
    assert project.system()["wer"]["errors"] == 0

    project.run("--output", "again")
    assert len(server.calls) == 60 + len(script)


def test_no_fault_is_cached_and_each_is_named(project, server):
    project.configure(fake=entry(server, timeout=3, retries=0))
    names = [name for name in FAULTS if name != "429"]
    project.add_clips(len(names) + 1)

    def after_an_answer(fault):
        """A provider that has given nothing but malformed replies is stopped."""

        async def send(request):
            while not list(project.results.glob("fake/*/scores.json")):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            return await fault(request)

        return send

    faults = {number: after_an_answer(FAULTS[name]) for number, name in enumerate(names)}
    server.behave = lambda call: faults.get(call.clip)

    project.run("--concurrency", 16, status=1)
    errors = project.read("errors.json")
    assert [each["status"] for each in errors] == ["failed"] * len(names)
    causes = dict(zip(names, (each["cause"] for each in errors), strict=True))
    assert causes["500"] == "server_error"
    assert causes["stall"] == causes["trickle"] == "timeout"
    assert causes["reset"] == causes["cut short"] == "connection_lost"
    assert causes["200 page"] == causes["half JSON"] == "malformed_reply"
    assert project.read("fake/c0/error.json")["cause"] == "server_error"
    assert project.system()["wer"]["deletions"] == 3 * len(names)
    assert project.system()["commonWer"]["errors"] == 0

    server.behave = lambda call: None
    project.run()
    assert server.answered() == list(range(len(names) + 1))
    assert project.read("errors.json") == []
    assert not (project.results / "fake/c0/error.json").exists()


PLAIN_TEXT = reply(text="Words, but no JSON.")
SIZES = pytest.mark.parametrize(("concurrency", "clips"), [(1, 10), (1, 100), (8, 10), (8, 100)])


@SIZES
def test_a_server_that_never_gives_a_transcript_is_stopped(project, server, concurrency, clips):
    project.add_clips(clips)
    server.behave = lambda call: PLAIN_TEXT
    output = project.run("--concurrency", concurrency, status=1)
    assert all(part in output for part in ("Words, but no JSON.", "base_url", "response_format"))
    assert len(server.calls) <= 3 * (concurrency + 2)
    assert project.system()["pending"] == clips
    assert {each["cause"] for each in project.read("errors.json")} == {"setup"}


def test_quick_malformed_replies_do_not_stop_a_server_whose_answer_is_on_its_way(project, server):
    async def once_the_others_have_been_retried(request):
        while len(server.calls) < 5:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.5)
        return await reply(json={"text": "Clip number 0."})(request)

    project.configure(fake=entry(server, retries=1))
    project.add_clips(3)
    server.behave = lambda call: PLAIN_TEXT if call.clip else once_the_others_have_been_retried
    assert "has stopped" not in project.run(status=1)
    assert (project.system()["answered"], project.system()["failed"]) == (1, 2)


def test_with_no_retries_two_malformed_replies_stop_a_server(project, server):
    project.configure(fake=entry(server, retries=0))
    project.add_clips(10)
    server.behave = lambda call: PLAIN_TEXT
    project.run("--concurrency", 1, status=1)
    assert len(server.calls) in (2, 3)  # the next may be waiting for the slot already
    assert (project.system()["failed"], project.system()["pending"]) == (1, 9)


def test_a_server_that_has_answered_is_stopped_by_the_tenth_malformed_clip(project, server):
    project.configure(fake=entry(server, retries=0))
    project.add_clips(30)
    server.behave = lambda call: PLAIN_TEXT if len(server.calls) > 3 else None
    project.run("--concurrency", 1, status=1)
    assert len(server.calls) in (13, 14)
    assert [project.system()[count] for count in ("answered", "failed", "pending")] == [3, 9, 18]


@pytest.mark.parametrize(("has_answered", "most"), [(False, 2), (True, 10)])
async def test_an_answer_in_an_earlier_run_counts_too(has_answered, most):
    retrier = Retrier("fake", Throttle(1, None), 0, has_answered=has_answered)

    async def malformed():
        raise Failure(Cause.GARBAGE, "no transcript")

    for cause in [Cause.GARBAGE] * (most - 1) + [Cause.SETUP]:
        with pytest.raises(Failure) as raised:
            await retrier.call(malformed)
        assert raised.value.cause is cause


@SIZES
def test_one_clip_that_always_gets_a_malformed_reply_just_fails(
    project, server, concurrency, clips
):
    project.configure(fake=entry(server, retries=2))
    project.add_clips(clips)
    server.behave = lambda call: PLAIN_TEXT if call.clip == 0 else None
    project.run("--concurrency", concurrency, status=1)
    assert len(server.calls) == clips + 2
    [problem] = project.read("errors.json")
    assert (problem["status"], problem["cause"]) == ("failed", "malformed_reply")


@pytest.mark.parametrize(("concurrency", "clips"), [(1, 10), (8, 10), (8, 100)])
def test_a_malformed_first_reply_to_every_clip_is_retried(project, server, concurrency, clips):
    project.add_clips(clips)
    server.behave = lambda call: PLAIN_TEXT if call.attempt == 0 else None
    project.run("--concurrency", concurrency)
    assert len(server.calls) == 2 * clips


def test_a_long_wait_after_a_fault_stops_the_provider_and_fails_no_trial(project, server):
    project.configure(fake=entry(server, retries=0))
    project.add_clips(5)
    server.behave = lambda call: error(503, headers={"retry-after": "86400"})
    assert "asked to wait 86400 s" in project.run("--concurrency", 1, status=1)
    assert (len(server.calls), project.system()["pending"]) == (1, 5)


def test_a_rejected_clip_is_not_retried(project, server):
    project.add_clips(3)
    server.behave = lambda call: error(400, message="Bad audio") if call.clip == 1 else None
    assert "HTTP 400: Bad audio" in project.run(status=1)
    assert len(server.calls) == 3


@pytest.mark.parametrize(("flag", "configured", "limit"), [(5, 9, 5), (9, 3, 3)])
def test_the_lower_concurrency_is_reached_and_never_passed(
    project, server, flag, configured, limit
):
    project.configure(fake=entry(server, concurrency=configured))
    project.add_clips(20)
    server.delay = 0.25
    project.run("--concurrency", flag)
    assert server.most_in_flight == limit


def test_requests_per_minute_hold_for_retries_too(project, server):
    project.configure(fake=entry(server, requests_per_minute=240))
    project.add_clips(6)
    server.behave = lambda call: error(500) if call.attempt == 0 else None
    project.run()
    times = sorted(call.at for call in server.calls)
    assert len(times) == 12
    assert all(later - earlier > 0.7 for earlier, later in zip(times, times[4:], strict=False))


def test_one_429_pauses_and_slows_the_whole_provider(project, server):
    project.add_clips(14)
    server.delay = 0.5
    limited = error(429, headers={"retry-after": "2"})

    def behave(call):
        if len(server.calls) == 9:
            server.most_in_flight = 0
        return limited if len(server.calls) == 8 else None

    server.behave = behave
    project.run("--concurrency", 8)
    assert server.calls[8].at - server.calls[7].at >= 2
    assert server.most_in_flight <= 6
    assert server.answered() == list(range(14))


def test_retry_after_may_be_a_date():
    assert 28 < retry_after({"retry-after": formatdate(time.time() + 30, usegmt=True)}) <= 30
    assert retry_after({"retry-after": "soon"}) is None


@pytest.mark.parametrize(
    ("refusal", "cause", "most_calls"),
    [
        (error(401, "invalid_api_key"), "key", 2),
        (error(429, "insufficient_quota"), "credit", 2),
        (error(404, "model_not_found"), "setup", 2),
        (error(429, headers={"retry-after": "86400"}), "rate_limit", 2),
        (error(429, headers={"retry-after": "0"}), "rate_limit", 30),
    ],
)
def test_a_provider_that_cannot_go_on_stops_alone(project, server, refusal, cause, most_calls):
    project.add_clips(40)
    with FakeOpenAI() as refusing:
        refusing.behave = lambda call: refusal
        project.configure(fake=entry(server), broke=entry(refusing, concurrency=2))
        assert "Incomplete" in project.run("--provider", "broke", status=1)
    assert len(refusing.calls) <= most_calls
    assert {each["cause"] for each in project.read("errors.json")} == {cause}
    assert project.system("broke")["pending"] == 40
    assert project.system("broke")["wer"]["status"] == "not_available"
    assert project.system()["commonClips"] == 40


def test_a_server_that_is_not_there_is_not_blamed_for_mishearing(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        project.configure(fake={"type": "openai", "base_url": url, "retries": 1})
        project.add_clips(30)
        project.run(status=1)
    assert project.system()["pending"] == 30
    assert project.read("errors.json")[-1]["cause"] == "unreachable"


def test_a_redirect_is_not_followed(project, server):
    project.add_clips(2)
    with FakeOpenAI() as elsewhere:
        server.behave = lambda call: reply(
            307, {"location": f"{elsewhere.url}/audio/transcriptions"}
        )
        assert "redirects are not followed" in project.run(status=1)
    assert not elsewhere.calls


def test_a_stalled_provider_starves_no_other(project, server):
    project.add_clips(30)
    with FakeOpenAI() as stalled:
        stalled.behave = lambda call: stall
        project.configure(slow=entry(stalled), fake=entry(server))
        with project.start("run", "--provider", "slow", "--provider", "fake") as process:
            wait_until(lambda: len(list(project.results.glob("fake/*/scores.json"))) == 30)
            process.kill()
    assert len(stalled.calls) == 8


def test_identical_audio_is_requested_once(project, server):
    project.set_clips([project.clip(number % 2, id=f"copy{number}") for number in range(12)])
    server.delay = 0.2
    project.run()
    assert server.answered() == [0, 1]
    assert project.system()["answered"] == 12


def test_latency_is_the_successful_attempt_alone(project, server):
    project.add_clips(4)
    server.delay = 0.3
    slow_down = error(503, headers={"retry-after": "2"})
    server.behave = lambda call: slow_down if call.attempt == 0 else None
    project.run("--concurrency", 1)
    first = project.system()["latencyMs"]
    assert 300 <= first["p50"] < 2000
    project.run()
    assert project.system()["latencyMs"] == first


def test_ctrl_c_lands_what_is_in_flight_and_resumes(project, server):
    project.add_clips(40)
    server.delay = 0.4
    process = project.start("run", "--provider", "fake", start_new_session=True)
    wait_until(lambda: len(server.calls) >= 12)
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate()[0]
    assert process.returncode == 130
    assert "Traceback" not in output
    assert project.read("report.json")["complete"] is False
    assert project.system()["answered"] == len(server.answered()) < 40

    server.delay = 0
    project.run()
    assert sorted(call.clip for call in server.calls) == list(range(40))


def test_ctrl_c_does_not_wait_for_ever(project, server):
    project.add_clips(4)
    server.behave = lambda call: stall
    process = project.start("run", "--provider", "fake")
    wait_until(lambda: len(server.calls) == 4)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=30)[0]
    assert process.returncode == 130
    assert project.system()["pending"] == 4


def test_kill_9_repeats_only_what_was_in_flight_and_leaves_no_worker(project, server):
    project.add_clips(120)
    server.delay = 0.05
    for calls in itertools.accumulate([10, 35, 40]):
        with project.start("run", "--provider", "fake", "--concurrency", 4) as process:
            wait_until(lambda: len(server.calls) >= calls)  # noqa: B023
            workers = psutil.Process(process.pid).children(recursive=True)
            process.kill()
        assert workers
        wait_until(lambda: not any(map(is_alive, workers)))  # noqa: B023
    project.run()
    assert len(server.calls) <= 120 + 3 * 4
    assert (project.system()["answered"], project.system()["wer"]["errors"]) == (120, 0)
    assert len(list(project.results.glob("fake/*/*.json"))) == 3 * 120


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_progress_is_plain_lines_in_a_pipe(project):
    project.add_clips(3)
    assert "fake: done 3/3, cached 0, failed 0, pending 0, WER 0.0%, left 0:00" in project.run()
    output = project.run()
    assert "cached 3" in output
    assert "\x1b" not in output
