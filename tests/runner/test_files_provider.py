"""Transcripts that the user already has, as one provider of a run."""

import json
from pathlib import Path

import numpy as np
import pytest

import csbench
from csbench.errors import InputError
from tests.support.audio import tone, write_audio


def write_texts(**texts):
    Path("old").mkdir(exist_ok=True)
    for name, text in texts.items():
        Path(f"old/{name}.txt").write_text(text)


def errors(summary):
    return {system.key: (system.wer.errors, system.failed) for system in summary.systems}


def test_they_are_ranked_with_the_providers_and_cost_nothing(project, server):
    project.add_clips(3)
    write_texts(c0="clip number 0", C1="clip lumber 1", other="hello")
    assert "files:old" in project.run("--provider", "files:old", "--dry-run")
    said = project.run("--provider", "files:old", "--condition", "gain:1", status=1)
    assert "no transcript, so counted as failed: c2" in said and "left out: other" in said
    found = errors(csbench.load_results())
    assert found.keys() == {("files:old", "clean"), ("fake", "gain:1")}
    assert found["files:old", "clean"] == (1 + 3, 1)
    assert len(server.calls) == 3

    write_texts(c1="clip number 1", c2="clip number 2")
    project.run("--provider", "files:old")
    summary = csbench.load_results()
    assert errors(summary)["files:old", "clean"] == errors(summary)["fake", "clean"] == (0, 0)
    assert {"files:old", "fake"} in [{c.first[0], c.second[0]} for c in summary.comparisons]
    assert csbench.gate(max_wer=0, providers="files:old")
    assert Path("old/c1.txt").read_text() == "clip number 1"


async def test_they_follow_the_limit_and_the_references(project):
    project.add_clips(3)
    write_texts(c0="clip number 0", c1="clip number 1", c2="clip")
    [system] = (await csbench.run(providers="files:old", limit=2)).systems
    assert (system.wer.errors, system.untried) == (0, 1)
    assert (await csbench.run(providers="files:old")).systems[0].wer.errors == 2
    project.set_clips([project.clip(0), project.clip(1), project.clip(2, text="clip")])
    assert (await csbench.rescore()).systems[0].wer.errors == 0


async def test_the_references_never_pass_for_what_was_heard(project):
    project.set_clips([project.clip(0, asr="clip number 9"), project.clip(1, asr="clip number 1")])
    with pytest.raises(InputError, match="--column hypothesis=HEADER"):
        await csbench.run(providers="files:data/manifest.json")
    summary = await csbench.run(providers="files:data/manifest.json", columns="hypothesis=asr")
    assert summary.systems[0].wer.errors == 1


@pytest.mark.parametrize(
    ("spec", "message"),
    [("files:", "needs a file"), ("files:gone", "no such file"), ("files:old", "no id of")],
)
async def test_a_wrong_path_is_refused_before_any_request(project, server, spec, message):
    project.add_clips(2)
    write_texts(x="hello")
    with pytest.raises(InputError, match=message):
        await csbench.run(providers=["fake", spec])
    assert not server.calls and not project.results.exists()


async def test_a_call_s_transcript_is_shared_among_its_channels(project):
    project.manifest.parent.mkdir()
    write_audio(
        project.manifest.with_name("a.wav"), np.array(tone(0.5, 16_000, 2)), 16_000, "pcm_s16le"
    )
    row = {"path": "a.wav", "text": "Agent: Good day. Customer: Hello there."}
    project.set_clips([row])
    write_texts(a="Agent: Good day.\nCustomer: Hello dear.")
    summary = await csbench.run(providers="files:old", channels="agent,customer")
    assert {t.clip_id: t.scores.wer.errors for t in summary.trials} == {
        "a-agent": 0,
        "a-customer": 1,
    }
    project.manifest.write_text(json.dumps([row]).replace("there", "dear"))
    assert (await csbench.rescore()).systems[0].wer.errors == 0
