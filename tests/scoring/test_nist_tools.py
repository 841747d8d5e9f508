"""Random recordings, scored by csbench and by NIST's sclite and md-eval (Debian's `sctk`)."""

import re
import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest

from csbench.formats.transcripts.nist import with_uem
from csbench.formats.transcripts.read import read_transcripts
from csbench.scoring.scorer import Scorer
from csbench.scoring.scores import Scores
from csbench.scoring.settings import ScoringSettings

pytestmark = pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk")

WORDS = [a + b + c for a in "bdfgk" for b in "aeiou" for c in "lmnpz"]


def ours(reference: Path, hypothesis: Path, uem: Path | None = None, collar: float = 0) -> Scores:
    problems: list[str] = []
    said, heard = read_transcripts(reference, problems), read_transcripts(hypothesis, problems)
    said = with_uem(said, uem, problems) if uem else said
    assert not problems
    scorer = Scorer(ScoringSettings(normalizers=("basic",), collar=collar))
    return Scores.total(
        [scorer.score(said[n].transcript, heard[n].transcript, ())[0] for n in said]
    )


def sctk(*arguments: object) -> str:
    command = ["sctk", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def both_word_errors(folder: Path, seed: int, noise: float) -> tuple[tuple[int, int], ...]:
    """Return csbench's and sclite's errors and words, on calls whose sides talk over each other."""
    random, stm, ctm = Random(seed), [], []
    for call in [f"c{number} {side}" for number in range(3) for side in "AB"]:
        time = 0.0
        for _ in range(12):
            start, words = (
                time + random.choice([0, 1, 3]),
                random.choices(WORDS, k=random.randint(2, 14)),
            )
            if start > time and random.random() < noise:
                ctm.append(f"{call} {time + 0.3:.2f} 0.2 {random.choice(WORDS)}")
            time = start + 0.5 * len(words)
            text = "ignore_time_segment_in_scoring" if random.random() < 0.2 else " ".join(words)
            stm.append(f"{call} {call.replace(' ', '')} {start:.2f} {time:.2f} {text}")
            for at, word in enumerate(words):
                wrong = [[], [random.choice(WORDS)], [random.choice(WORDS)], [word, "zap"]]
                for n, heard in enumerate(
                    random.choice(wrong) if random.random() < noise else [word]
                ):
                    ctm.append(f"{call} {start + 0.5 * at + 0.25 * n:.2f} 0.2 {heard}")
    reference, hypothesis = folder / "ref.stm", folder / "hyp.ctm"
    reference.write_text("\n".join(stm) + "\n")
    hypothesis.write_text("\n".join(ctm) + "\n")
    shown = sctk("sclite", "-r", reference, "stm", "-h", hypothesis, "ctm", "-o", "rsum", "stdout")
    total = next(line for line in shown.splitlines() if re.search(r"\| +Sum ", line))
    _, length, _, _, _, _, errors, *_ = map(int, re.findall(r"\d+", total))
    wer = ours(reference, hypothesis).wer
    assert wer
    return (wer.errors, wer.reference_length), (errors, length)


def both_speaker_errors(folder: Path, seed: int, collar: float) -> tuple[list[float], list[float]]:
    """Return csbench's and md-eval's seconds: scored, missed, falsely claimed and confused."""
    random, channels = Random(seed), "12" if seed % 3 == 2 else "1"
    for name in ("ref", "hyp"):
        lines = []
        for channel in channels:
            for speaker in range(random.randint(1, 4)):
                time = 0.0
                while time < 60:
                    start, length = time + random.uniform(0.1, 9), random.uniform(0.2, 6)
                    time = start + length
                    times, who = f"{start:.3f} {length:.3f}", f"{name}{speaker}"
                    lines.append(f"SPEAKER m {channel} {times} <NA> <NA> {who} <NA> <NA>\n")
        (folder / f"{name}.rttm").write_text("".join(lines))
    reference, hypothesis, uem = folder / "ref.rttm", folder / "hyp.rttm", folder / "all.uem"
    uem.write_text(
        "".join(
            f"m {channel} {at + random.uniform(0, 8):.3f} {at + random.uniform(15, 24):.3f}\n"
            for channel in channels
            for at in (0, 25, 50)
        )
    )
    shown = sctk("md-eval", "-r", reference, "-s", hypothesis, "-u", uem, "-c", collar)
    names = "SCORED SPEAKER", "MISSED SPEAKER", "FALARM SPEAKER", "SPEAKER ERROR"
    theirs = [float(re.findall(rf"{name} TIME = *([\d.]+)", shown)[-1]) for name in names]
    der = ours(reference, hypothesis, uem, collar).der
    assert der
    return [der.reference_length, der.miss, der.false_alarm, der.confusion], theirs


@pytest.mark.parametrize(("seed", "noise"), [(0, 0), (1, 0.1), (2, 0.2), (3, 0.3)])
def test_wer_is_within_a_point_of_sclites(tmp_path: Path, seed: int, noise: float) -> None:
    (errors, length), (expected, words) = both_word_errors(tmp_path, seed, noise)
    assert length == words
    assert 0 <= expected - errors <= (0.01 * words if noise else 0)


@pytest.mark.parametrize(("seed", "collar"), [(0, 0), (1, 0.25), (2, 0), (3, 0.5), (5, 0.25)])
def test_der_with_a_uem_is_md_evals(tmp_path: Path, seed: int, collar: float) -> None:
    found, expected = both_speaker_errors(tmp_path, seed, collar)
    assert found == pytest.approx(expected, abs=0.0051)
