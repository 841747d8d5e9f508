"""What lets a run grow: doing nothing twice."""

import json
import sqlite3
from contextlib import closing

import pytest

import csbench
from csbench.runner import plan, scoring
from csbench.runner.recorder import Recorder

CONDITIONS = ["clean", "gain:1", "gnoise:2"]


@pytest.fixture
def handled(monkeypatch):
    """The trials that are sent to be parsed or scored."""
    trials, add = [], Recorder.add

    async def noting(self, trial, *arguments, **options):
        trials.append(trial)
        await add(self, trial, *arguments, **options)

    monkeypatch.setattr(Recorder, "add", noting)
    return trials


async def test_a_run_in_two_parts_is_the_same_as_one(project, server):
    project.set_clips([project.clip(100 * n, scenario="ab"[n % 2]) for n in range(1, 8)])
    options = {"providers": ["fake", "fake:b"], "conditions": CONDITIONS, "draws": 2}
    await csbench.run(**options)
    asked, whole = len(server.calls), project.read("report.json")
    table = (project.results / "trials.csv").read_bytes()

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
        db.execute("""UPDATE answers SET transcript = '{"text": "misread"}'""")

    monkeypatch.setattr(plan, "code_version", lambda *parts: "mended")
    for limit, left in (1, 2), (None, 0):
        await csbench.run(providers="fake", limit=limit)
        assert (project.results / "trials.csv").read_text("utf-8").count("misread") == left


async def test_only_what_a_stage_depends_on_makes_it_run_again(project, handled, monkeypatch):
    project.add_clips(3)
    await csbench.run(providers="fake")
    store, page = project.results / "results.sqlite", project.results / "report.html"
    before = store.read_bytes(), page.stat().st_mtime_ns

    async def scored_again(**options):
        handled.clear()
        await csbench.rescore(**options)
        return len(handled)

    await csbench.run(providers="fake")
    assert await scored_again() == 0
    assert (store.read_bytes(), page.stat().st_mtime_ns) == before
    assert await scored_again(cluster_by="clip") == 0
    project.set_clips([project.clip(0, text="edited"), project.clip(1), project.clip(2)])
    assert await scored_again() == 1
    assert await scored_again(collar=0.25) == 3

    parts = []
    monkeypatch.setattr(scoring, "code_version", lambda *given: parts.extend(given) or "mended")
    assert await scored_again() == 3
    assert "scoring" in parts and not any(part.startswith(("report", "cli")) for part in parts)
