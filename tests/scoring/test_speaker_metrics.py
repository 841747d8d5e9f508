import random

import pytest
from scipy.optimize import linear_sum_assignment

import csbench
from csbench import Segment, Transcript, Word
from csbench.scoring.speakers import best_mapping
from tests.support.paths import SHARED, needs_shared, shared_rows
from tests.support.transcripts import spoken_by, timed_turns

CASES = [row for row in shared_rows("scoring-cases.jsonl") if row["metric"] in ("der", "cpwer")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_faults_reported_in_other_scorers(case):
    sides = case["reference"], case["hypothesis"]
    if case["metric"] == "der":
        counts = csbench.score(*map(timed_turns, sides), collar=case["collarEachSide"]).der
    else:
        counts = csbench.score(*(spoken_by(side.items()) for side in sides)).cp_wer
    assert (counts.errors, counts.reference_length) == (case["errors"], case["referenceLength"])


def test_the_mapping_is_as_good_as_scipys():
    chance = random.Random(0)
    for _ in range(400):
        rows, columns = chance.randint(1, 8), chance.randint(1, 8)
        matrix = [[max(chance.randint(-5, 9), 0) for _ in range(columns)] for _ in range(rows)]
        gains = {(r, c): gain for r, row in enumerate(matrix) for c, gain in enumerate(row) if gain}
        pairs = best_mapping(gains)
        assert len({r for r, _ in pairs}) == len({c for _, c in pairs}) == len(pairs)
        best = zip(*linear_sum_assignment(matrix, maximize=True), strict=True)
        assert sum(gains[pair] for pair in pairs) == sum(matrix[r][c] for r, c in best)


def random_turns(chance, names):
    """Speakers overlap each other but not themselves, which pyannote would count twice."""
    turns = []
    for name in names[: chance.randint(1, len(names))]:
        edges = sorted(chance.sample(range(6000), 2 * chance.randint(1, 5)))
        turns += [(name, a / 100, b / 100) for a, b in zip(edges[::2], edges[1::2], strict=True)]
    return turns


def pyannote_der(reference, hypothesis, collar):
    core = pytest.importorskip("pyannote.core")
    diarization = pytest.importorskip("pyannote.metrics.diarization")
    sides = [core.Annotation(), core.Annotation()]
    for side, turns in zip(sides, (reference, hypothesis), strict=True):
        for track, (name, start, end) in enumerate(turns):
            side[core.Segment(start, end), track] = name
    everything = core.Timeline([core.Segment(0, 10_000)])
    return diarization.DiarizationErrorRate(2 * collar)(*sides, uem=everything, detailed=True)


def assert_same_der(ours, theirs):
    names = "total", "missed detection", "false alarm", "confusion"
    figures = ours.reference_length, ours.miss, ours.false_alarm, ours.confusion
    assert figures == pytest.approx([theirs[name] for name in names], abs=1e-3)


@pytest.mark.parametrize("collar", [0, 0.25])
def test_der_agrees_with_pyannote(collar):
    chance = random.Random(1)
    for _ in range(100):
        sides = random_turns(chance, "ABCD"), random_turns(chance, "vwxyz")
        ours = csbench.score(*map(timed_turns, sides), collar=collar).der
        assert_same_der(ours, pyannote_der(*sides, collar))


@needs_shared
def test_der_from_real_rttm_files(tmp_path):
    path = SHARED / "ami/tst00.rttm"
    rows = [line.split() for line in path.read_text().splitlines()]
    said = [(row[7], float(row[3]), float(row[3]) + float(row[4])) for row in rows]
    heard = [(f"x{name}", start + 0.3, end + 0.3) for name, start, end in said[1:]]
    lines = [
        f"SPEAKER {rows[0][1]} 1 {a:.3f} {b - a:.3f} <NA> <NA> {n} <NA> <NA>" for n, a, b in heard
    ]
    (tmp_path / "system.rttm").write_text("\n".join(lines))
    scores = csbench.score(path, tmp_path / "system.rttm")
    assert_same_der(scores.der, pyannote_der(said, heard, 0))
    assert scores.wer is None


def test_cpwer_agrees_with_meeteval():
    meeteval = pytest.importorskip("meeteval.wer")
    chance = random.Random(2)

    def conversation(names):
        names = names[: chance.randint(1, len(names))]
        return [
            (
                chance.choice(names),
                " ".join(chance.choices(["ba", "de", "fi", "go"], k=chance.randint(1, 6))),
            )
            for _ in range(chance.randint(1, 9))
        ]

    def joined(turns):
        return {name: " ".join(t for n, t in turns if n == name) for name, _ in turns}

    for _ in range(200):
        sides = conversation("ABCD"), conversation("vwxyz")
        ours = csbench.score(*map(spoken_by, sides), normalizer="basic").cp_wer
        theirs = meeteval.cp_word_error_rate(*map(joined, sides))
        assert (ours.errors, ours.reference_length) == (theirs.errors, theirs.length)


def test_a_speaker_follows_a_number_through_normalising():
    said = spoken_by([("A", "it costs twenty five dollars"), ("B", "tres more please")])
    heard = spoken_by([("x", "It costs $25."), ("y", "3 more"), ("x", "please")])
    scores = csbench.score(said, heard, languages="en,es")
    assert (scores.wer.errors, scores.cp_wer.errors) == (0, 2)
    assert (scores.speaker_error.count, scores.speaker_error.out_of) == (1, 8)


def test_words_make_turns_where_segments_have_no_speaker():
    words = (
        Word("a", 0, 900, speaker="x"),
        Word("b", 1000, 2000, speaker="x"),
        Word("c", 3000, 4000, speaker="x"),
    )
    heard = Transcript.of((Segment("a b c", words=words),))
    der = csbench.score(Transcript.of((Segment("a b c", 0, 4000, speaker="A"),)), heard).der
    assert (der.errors, der.miss) == (1, 1)


def test_word_times_are_compared_at_the_edges_that_both_sides_have():
    def timed(*words):
        return Transcript.of(
            (Segment(" ".join(w[0] for w in words), words=tuple(Word(*w) for w in words)),)
        )

    said = timed(("forty", 0, 400), ("two", 400, 800), ("cats", 800, 1200))
    heard = timed(("42", 100, 830), ("hats", 0, 9000))
    errors = csbench.score(said, heard).timestamp_error
    assert (errors.total_ms, errors.boundaries) == (130, 2)


def test_an_empty_answer_counts_only_against_a_provider_that_labels_speakers():
    said = {"a": spoken_by([("A", "hello there")]), "b": spoken_by([("A", "good bye")])}
    labelling, plain = (
        {"a": spoken_by([("x", "hello there")]), "b": ""},
        {"a": "hello there", "b": ""},
    )
    first, second = csbench.compare(said, labelling, plain).systems
    assert first.scores.cp_wer.rate == 0.5
    assert second.scores.cp_wer is None
