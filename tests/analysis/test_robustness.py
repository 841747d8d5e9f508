"""The analysis, against a direct calculation on a provider whose errors are known."""

import csv
import math
import statistics

import pytest

import csbench
from tests.support.audio import numbered_wav
from tests.support.paths import ROOT

WORDS = "alpha bravo charlie delta echo foxtrot golf hotel india juliet"


@pytest.fixture
def finished(project, server):
    """Ten speakers. Clean clips lose a word (two, for women), and the rest lose up to five."""
    clips = [project.clip(1000 + n, text=WORDS, speaker=n, sex="FM"[n % 2]) for n in range(10)]
    clips[0]["id"] = "=cmd"
    project.set_clips(clips)
    clean = {numbered_wav(1000 + n): 2 - n % 2 for n in range(10)}
    server.say = lambda call: " ".join(WORDS.split()[clean.get(call.audio, sum(call.audio) % 6) :])
    conditions = ["clean", "gnoise:1", "gnoise:3", "pitch_down:3", "g711"]
    project.run(
        *(f"--condition={each}" for each in conditions), "--draws", 3, "--normalizer", "srb"
    )
    return project


def test_degradation_stability_disparity_and_the_export(finished):
    report = finished.read("report.json")
    wer = {system["condition"]: system["wer"]["rate"] for system in report["systems"]}
    found = report["robustness"]
    conditions = {each["name"]: each for each in found["conditions"]}
    categories = {each["name"]: each for each in found["categories"]}

    nwerd = [(wer["gnoise:1"] - 0.15) / 0.524, (wer["gnoise:3"] - 0.15) / 0.905]
    assert conditions["gnoise:3"]["werd"]["value"] == pytest.approx(wer["gnoise:3"] - 0.15)
    assert conditions["gnoise:3"]["nwer"]["value"] == pytest.approx(wer["gnoise:3"] / 0.905)
    assert categories["white noise"]["nwerd"]["value"] == pytest.approx(statistics.mean(nwerd))
    assert conditions["g711"]["nwerd"] is None
    means = [(wer["gnoise:1"] + wer["gnoise:3"]) / 2, wer["pitch_down:3"], wer["g711"]]
    assert categories["all"]["wer"]["value"] == pytest.approx(statistics.mean(means))
    [paired] = [
        c
        for c in report["comparisons"]
        if c["metric"] == "wer" and c["first"]["condition"] == "gnoise:3"
    ]
    assert conditions["gnoise:3"]["werd"]["interval"] == pytest.approx(paired["interval"])
    [headline] = [s["wer"] for s in report["systems"] if s["condition"] == "gnoise:3"]
    assert conditions["gnoise:3"]["wer"]["interval"] == pytest.approx(headline["interval"])
    assert all(each["wer"]["interval"][0] >= 0 for each in categories.values())
    assert list(found["faults"]) == ["pitch_down:3"]
    assert "pitch_down:3 is faulty" in (finished.results / "report.md").read_text(encoding="utf-8")

    trials = [t for t in report["trials"] if t["condition"] == "gnoise:1"]
    by_draw = [sum(t["wer"]["errors"] for t in trials if t["draw"] == d) / 100 for d in range(3)]
    assert found["stability"][0]["werByDraw"] == by_draw
    assert found["stability"][0]["variance"] == pytest.approx(statistics.variance(by_draw))

    [by_sex] = [each for each in found["disparity"] if each["condition"] == "clean"]
    assert (by_sex["group"], by_sex["logWerRatio"]["value"]) == ("F", math.log2(2))

    finished.csbench("export", "--output", "out", "--dataset", "mine")
    folder = finished.folder / "out"

    def table(name, **dialect):
        return list(csv.DictReader((folder / name).read_text().splitlines(), **dialect))

    pooled = table("collated_results_all_models.csv")
    assert (
        ",".join(pooled[0])
        == ",model,dataset,augmentation,severity,WER,CER,WED,CED,nwords,nchars,runid,subset"
    )
    [noisy] = [row for row in pooled if (row["augmentation"], row["severity"]) == ("gnoise", "1")]
    assert (float(noisy["WER"]), noisy["nwords"]) == (by_draw[0], "100")
    assert len(table("full_result_df.csv")) == 50
    assert len(table("collated_PertRob_results.csv")) == 2 * 10 * 4
    first = table("outputs/fake/mine/None-0_0.tsv", delimiter="\t")[0]
    assert (first["id"], first["reference"], first["wer"]) == ("'=cmd", WORDS, "0.2")
    assert (folder / "outputs/fake/mine/gnoise-1-pertEval_10_4_0.tsv").exists()
    with pytest.raises(csbench.InputError, match="not run with --scenario"):
        csbench.load_results(include=["results"])


def test_a_social_data_set_is_filtered_and_set_against_the_clean_one(project, server):
    project.add_clips(6)
    project.run()
    texts = ["clip number wrong"] * 6 + ["too short"]
    project.manifest = project.folder / "data/meetings.json"
    project.set_clips([project.clip(10 + n, text=text) for n, text in enumerate(texts)])
    project.run("--manifest", project.manifest, "--scenario", "itw_nf", "--output", "social")
    assert 16 not in server.answered()
    [found] = csbench.load_results(include=["social"]).robustness.conditions
    assert (found.name, found.category, found.werd.value) == ("itw_nf", "social NF", 1 / 3)
    assert found.nwerd.value == pytest.approx(1 / 3 / 0.781)
    assert found.werd.interval


def test_the_accent_filter_keeps_accented_speech_that_is_well_recorded(project, server):
    pytest.importorskip("speechmos")
    speech = str(ROOT / "data/audio/demo-english.flac")
    rows = [
        {"id": "kept", "audioPath": speech, "accent": "Scottish English"},
        {"id": "american", "audioPath": speech, "accent": "United States English"},
        project.clip(5000, id="hum", accent="Irish English"),
    ]
    project.set_clips(rows)
    project.run("--scenario", "accent")
    assert [trial["audioId"] for trial in project.read("report.json")["trials"]] == ["kept"]
