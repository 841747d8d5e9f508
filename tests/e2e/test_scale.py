"""What lets a run grow: packed lists, work in parts, and doing nothing twice."""

import json
import pickle
import random
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import csbench
from csbench.records import Trial
from csbench.report import rows
from csbench.report.as_json import summary_json
from csbench.runner import plan
from csbench.runner.recorder import Recorder
from csbench.storage import packed
from csbench.storage.packed import Packed

CONDITIONS = ["clean", "gain:1", "gnoise:2"]


@pytest.fixture
def tiny_parts(monkeypatch):
    """Make a small run take every path that a large one does."""

    def shrink():
        monkeypatch.setattr(packed, "_BLOCK", 3)
        monkeypatch.setattr(packed, "_PLAIN_BLOCKS", 1)
        monkeypatch.setattr(packed.in_parts, "__defaults__", (5,))
        monkeypatch.setattr(rows, "_AT_A_TIME", 7)

    return shrink


@pytest.fixture
def handled(monkeypatch):
    """The trials that are sent to be parsed or scored."""
    trials, add = [], Recorder.add

    async def noting(self, entry, *arguments, **options):
        trials.append(entry.trial)
        await add(self, entry, *arguments, **options)

    monkeypatch.setattr(Recorder, "add", noting)
    return trials


@given(st.integers(0, 40), st.slices(40), st.lists(st.integers(0, 39)))
def test_a_packed_list_is_a_list(length, some, positions):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed, "_BLOCK", 4)
        patch.setattr(packed, "_PLAIN_BLOCKS", 2)
        plain = [Trial("p", f"c{n}", draw=n % 3) for n in range(length)]
        held = pickle.loads(pickle.dumps(Packed(Trial, plain)))
        assert (list(held), len(held), held[some]) == (plain, length, plain[some])
        positions = [at for at in positions if at < length]
        assert list(held.take(positions)) == [plain[at] for at in positions]
        assert [held[-1 - at] for at in positions] == [plain[-1 - at] for at in positions]
        with pytest.raises(IndexError):
            held[length]


def test_a_summary_is_the_same_in_parts_of_any_size(tiny_parts):
    chance, words = random.Random(0), ["one", "12", "plan", "会议", "明天", "ok"]

    def texts(count):
        return {f"c{n}": " ".join(chance.choices(words, k=n % 9)) for n in range(count)}

    sides = texts(60), texts(60), texts(50), dict.fromkeys(texts(30), "")

    def summarized():
        found = summary_json(csbench.compare(*sides, languages="en,zh"))
        shown = json.dumps(found | {"provenance": None})
        return json.loads(shown, parse_float=lambda number: round(float(number), 5))

    whole = summarized()
    tiny_parts()
    assert summarized() == whole
    assert whole["systems"][1]["pier"]["errors"] > 0


async def test_a_run_is_the_same_in_parts_of_any_size(project, server, tiny_parts):
    project.set_clips([project.clip(100 * n, scenario="ab"[n % 2]) for n in range(1, 8)])
    options = {"providers": ["fake", "fake:b"], "conditions": CONDITIONS, "draws": 2}
    await csbench.run(**options)
    asked, whole = len(server.calls), project.read("report.json")
    table = (project.results / "trials.csv").read_bytes()

    tiny_parts()
    await csbench.run(**options, output="parts", limit=3)
    await csbench.run(**options, output="parts")
    parts = json.loads((project.folder / "parts/report.json").read_bytes())
    assert parts | {"provenance": None} == whole | {"provenance": None}
    assert (project.folder / "parts/trials.csv").read_bytes() == table
    assert len(server.calls) == asked == len(whole["trials"]) == 2 * 7 * 4

    await csbench.run(**options, output="anew", cache="other", limit=2)
    anew = await csbench.run(**options, output="anew", cache="other")
    assert [s.wer.errors for s in anew.systems] == [s["wer"]["errors"] for s in whole["systems"]]


async def test_one_more_clip_condition_or_provider_costs_only_its_trials(project, server, handled):
    async def new_trials(clips, providers, conditions):
        project.set_clips([project.clip(100 * n) for n in range(1, clips + 1)])
        handled.clear()
        server.calls.clear()
        summary = await csbench.run(providers=providers, conditions=conditions)
        assert len(summary.trials) == clips * len(providers) * len(conditions)
        assert summary.complete and len(server.calls) == len(handled)
        return len(handled)

    assert await new_trials(3, ["fake"], CONDITIONS[:2]) == 6
    assert await new_trials(4, ["fake"], CONDITIONS[:2]) == 2
    assert await new_trials(4, ["fake"], CONDITIONS) == 4
    assert await new_trials(4, ["fake", "fake:b"], CONDITIONS) == 12
    assert await new_trials(4, ["fake", "fake:b"], CONDITIONS) == 0


async def test_new_code_parses_every_response_again_even_after_a_partial_run(project, monkeypatch):
    project.add_clips(3)
    await csbench.run(providers="fake")
    with closing(sqlite3.connect(project.results / "results.sqlite")) as db, db:
        db.execute("""UPDATE trials SET transcript = '{"text": "misread"}'""")

    monkeypatch.setattr(plan, "code_version", lambda: "mended")
    for limit, left in (1, 2), (None, 0):
        await csbench.run(providers="fake", limit=limit)
        assert (project.results / "trials.csv").read_text("utf-8").count("misread") == left
