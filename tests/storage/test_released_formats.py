"""A cache and a results folder of each released format. Never regenerate these fixtures."""

import shutil

import pytest

import csbench
from tests.support.paths import ROOT


@pytest.fixture(params=["format-1"])
def released(request, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures" / request.param, tmp_path, dirs_exist_ok=True)


async def test_the_results_open_and_are_scored_again(released):
    for summary in (csbench.load_results(), await csbench.rescore()):
        [system] = summary.systems
        assert (system.answered, system.wer.insertions, system.wer.reference_length) == (2, 2, 6)


async def test_the_cache_still_answers_the_same_requests(released):
    [estimate] = await csbench.run(providers="fake", output="new", dry_run=True)
    assert (estimate.cached, estimate.requests) == (2, 0)
