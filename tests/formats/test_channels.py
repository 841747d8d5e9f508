import pytest

from csbench.errors import InputError
from csbench.formats.datasets.channels import first_number, parse_channel, split_channels
from csbench.records import AudioSource, Clip, Segment, Transcript, Word
from tests.support.audio import tone, write_audio


def split(reference, source=AudioSource("a.wav")):  # noqa: B008
    clip, problems = Clip("call", source, reference=reference), []
    return list(split_channels([clip], ["agent", "customer"], problems)), problems


def test_a_column_shows_how_it_counts_or_is_refused(tmp_path):
    mono, stereo = (
        str(write_audio(tmp_path / f"{n}.wav", tone(0.1, 8000, n), 8000, "pcm_s16le"))
        for n in (1, 2)
    )
    assert first_number([("1", stereo), (0, stereo)]) == 0
    assert first_number([(1, stereo), ("2.0", stereo)]) == first_number([(1, mono)]) == 1
    with pytest.raises(InputError, match="Write left or right"):
        first_number([(1, mono), (1, stereo)])
    for value in ("phone", -1, 0.5, True):
        with pytest.raises(InputError, match="not left, right or a number"):
            parse_channel(value)


@pytest.mark.parametrize(
    "segments",
    [
        (Segment("hi", speaker="AGENT"), Segment("hello", speaker="Customer")),
        (Segment("hello", channel="customer"), Segment("hi", channel="agent")),
        (Segment("hi", speaker="Ana", channel="A"), Segment("hello", speaker="Bo", channel="B")),
        (Segment("hi", channel="1"), Segment("hello", channel="2")),
        (Segment("hi", channel="0"), Segment("hello", channel="1")),
        (
            Segment(
                "hi hello", words=(Word("hi", speaker="agent"), Word("hello", speaker="customer"))
            ),
        ),
    ],
)
def test_each_channel_gets_its_own_words(segments):
    clips, problems = split(Transcript.of(segments))
    assert not problems
    assert [(c.source.channel, c.reference.text, c.fields) for c in clips] == [
        (0, "hi", {"role": "agent", "recording": "call"}),
        (1, "hello", {"role": "customer", "recording": "call"}),
    ]


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        (Transcript("hi hello"), "`agent:` or `customer:`"),
        (Transcript("hi hello", (Segment("hi", speaker="agent"),)), "all of its words"),
        (Transcript.of((Segment("hi", speaker="Ana", channel="1"),)), "words of 'Ana'"),
    ],
)
def test_words_on_no_channel_are_a_problem(reference, cause):
    clips, [problem] = split(reference)
    assert not clips and cause in problem


def test_labels_on_one_line_are_enough():
    clips, _ = split(Transcript("agent: hi there customer: hello"))
    assert [clip.reference.text for clip in clips] == ["hi there", "hello"]


def test_a_missing_reference_stays_missing_and_silence_stays_silent():
    assert [clip.reference for clip in split(None)[0]] == [None, None]
    assert [clip.reference for clip in split(Transcript(""))[0]] == [Transcript("")] * 2
