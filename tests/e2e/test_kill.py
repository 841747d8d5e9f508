"""kill -9 at seeded moments in every phase of a run. CSBENCH_KILLS sets how many."""

import json
import os
import random
import re
import sys
import time
import zlib
from collections import Counter
from contextlib import suppress
from hashlib import sha256

import psutil
import pytest

from csbench.storage.cache import Cache
from tests.support.project import Project
from tests.support.server import wait_until
from tests.vendors.fake import KEY
from tests.vendors.soniox import FakeSoniox

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the enhancer is a shell script")

KILLS = int(os.environ.get("CSBENCH_KILLS", "5"))
KILLS_A_FOLDER = 5
CLIPS, CONCURRENCY = 4, 3
RUN = ("run", "--condition", "clean", "--condition", "gain:1", "--condition", "slow")
CONFIG = f"""
[run]
providers = ["direct", "polled"]
concurrency = {CONCURRENCY}
[enhancers.slow]
type = "command"
command = ["sh", "-c", 'sleep "$NAP" & wait; cp "$0" "$1"', "{{input}}", "{{output}}"]
"""


class Victim(Project):
    def __init__(self, folder, direct, polled):
        super().__init__(folder)
        self.direct, self.polled, self.temporary = direct, polled, folder / "tmp"
        self.temporary.mkdir(parents=True)
        direct.calls.clear()
        polled.billed.clear()
        self.set_clips([self.clip(1000 + 100 * number) for number in range(CLIPS)])
        self.configure(
            CONFIG,
            direct={"type": "openai", "base_url": direct.url},
            polled={"type": "soniox", "base_url": polled.url, "api_key_env": "FAKE_KEY"},
        )

    def environment(self, nap=0):
        return os.environ | {"TMPDIR": str(self.temporary), "FAKE_KEY": KEY, "NAP": str(nap)}

    def moments(self, chance, requests):
        """In the order of a run: a sign that a phase has begun, and the longest wait after it."""

        def there(pattern, count=1):
            return lambda: len(list(self.folder.glob(pattern))) >= count

        some = chance.randint(1, requests)
        return {
            "start-up": (there("csbench.toml"), 0.5),
            "making the cache": (there("cache/*"), 0.03),
            "rendering": (there("cache/audio/spare/*/*", chance.randint(1, CLIPS)), 0.003),
            "enhancing": (lambda: "sleep" in (each.name() for each in self.processes()), 0.1),
            "making the store": (there("results/*results.sqlite*", 2), 0.03),
            "requests": (lambda: len(self.direct.calls) >= some, 0.05),
            "jobs": (lambda: len(self.polled.billed) >= some, 0.6),
            "scoring": (there("results/polled/*/*", chance.randint(1, 3 * CLIPS)), 0.01),
            "reports": (there("results/*report.json*"), 0.05),
        }

    def kill_at(self, has_begun, delay, nap):
        """False if the run ended first."""
        with self.start(*RUN, env=self.environment(nap)) as process:
            while process.poll() is None and not has_begun():
                time.sleep(0.002)
            time.sleep(delay)
            process.kill()
            process.wait()
            wait_until(lambda: not list(self.processes()), 30)
        return process.returncode < 0

    def processes(self):
        for each in psutil.process_iter():
            with suppress(psutil.Error):
                if each.environ().get("TMPDIR") == str(self.temporary) and each.name():
                    yield each

    def check_every_file_is_whole(self):
        for path in self.results.rglob("[!.]*.json"):
            json.loads(path.read_bytes())
        for path in self.results.glob("report.html"):
            assert path.read_bytes().rstrip().endswith(b"</html>")
        for path in self.folder.glob("cache/audio/*/*/*.wav"):
            assert sha256(path.read_bytes()).hexdigest() == path.stem

    def unkept(self):
        """By provider, how many of the requests that it has had left neither answer nor ticket."""
        kept = Counter()
        if Cache.exists(self.folder / "cache"):
            with Cache(self.folder / "cache") as cache:
                held = {key: each.provider for key, _, each in cache.every_response()}
                tickets = cache.tickets(f"{self.polled.url}/transcriptions FAKE_KEY")
            kept.update((held | {each.key: "polled" for each in tickets if each.job}).values())
        return Counter(direct=len(self.direct.calls), polled=len(self.polled.billed)) - kept

    def outcome(self):
        trials = [{**each, "latencyMs": None} for each in self.read("report.json")["trials"]]
        files = [str(path.relative_to(self.folder)) for path in self.folder.rglob("*")]
        return trials, sorted(name for name in files if not re.search(r"-(wal|shm)$", name))


def test_kill_9_at_any_moment_repeats_only_what_was_in_flight(tmp_path, server):
    server.delay = 0.02
    server.say = lambda call: f"clip number {zlib.crc32(call.audio) % 3 and call.clip}"
    chance, struck, folders = random.Random(9), Counter(), 0
    with FakeSoniox() as polled:
        polled.outcome = lambda job: "done"
        unbroken = Victim(tmp_path / "unbroken", server, polled)
        unbroken.csbench(*RUN, env=unbroken.environment())
        requests = len(server.calls)
        assert len(polled.billed) == requests >= 2 * CLIPS

        while struck.total() < KILLS:
            victim = Victim(tmp_path / f"killed-{(folders := folders + 1)}", server, polled)
            moments, lost = victim.moments(chance, requests), Counter()
            rarest = sorted(moments, key=lambda phase: (struck[phase], chance.random()))
            chosen = rarest[: min(KILLS_A_FOLDER, KILLS - struck.total())]
            for phase in (each for each in moments if each in chosen):
                has_begun, longest = moments[phase]
                nap = 60 if phase == "enhancing" else 0
                struck[phase] += victim.kill_at(has_begun, chance.uniform(0, longest), nap)
                victim.check_every_file_is_whole()
                before, lost = lost, victim.unkept()
                assert max((lost - before).values(), default=0) <= CONCURRENCY, phase
            victim.csbench(*RUN, env=victim.environment())
            assert len(server.calls) == requests + lost["direct"]
            assert len(polled.billed) == requests + lost["polled"]
            assert victim.outcome() == unbroken.outcome(), chosen
    print(dict(struck))
