"""The formats that carry speakers, times and languages."""

from collections import Counter

import pytest
from rapidfuzz.distance import Levenshtein

from csbench.records import Segment, Word
from tests.formats.test_formats import BOTH, OTHERS, read
from tests.support.files import write
from tests.support.paths import SHARED, needs_shared


def transcript(name, text):
    [document] = read(write(name, text)).values()
    return document.transcript


def test_stm_keeps_speakers_and_times():
    assert read(write("a.stm", BOTH["a.stm"]))["utt1"].transcript.segments == (
        Segment("hello,", 0, 1500, speaker="bo"),
        Segment("señor", 2000, 3000, speaker="ana"),
    )


def test_an_unscored_stretch_of_stm_is_kept_apart_from_the_words():
    found = transcript("a.stm", "a 1 bo 0 1 hi\na 1 gap 1 2 <o> IGNORE_TIME_SEGMENT_IN_SCORING\n")
    assert (found.text, found.ignored) == ("hi", (Segment("", 1000, 2000),))


def test_the_channels_of_a_ctm_call_are_its_speakers():
    found = transcript("a.ctm", "a A 0 1 hi\na A 2 1 bye\na A 3 1 <eps>\na B 1,0 0,5 yes -0.2\n")
    assert found.text == "hi yes bye"
    assert list(found.words())[1] == Word("yes", 1000, 1500, speaker="B")


def test_rttm_is_wordless_until_a_text_joins_it():
    turns = (Segment("", 500, 2500, speaker="bo"),)
    alone = transcript("in/a.rttm", OTHERS["a.rttm"])
    assert (alone.is_wordless, alone.turns) == (True, turns)
    write("in/a.txt", "hello")
    merged = read("in")["a"].transcript
    assert (merged.is_wordless, merged.text, merged.turns) == (False, "hello", turns)


def test_each_voice_in_a_cue_is_a_segment():
    text = (
        "WEBVTT - a call\nKind: captions\n\nSTYLE\n::cue { color: red }\n\n"
        "01:00:00.5 --> 01:00:02.000\n<v.loud Ana Ruiz>1 &lt; 2</v>\n<v Bo>yes<br>no\n\n"
        "01:00:03.000 --> 01:00:04.000\n[SPEAKER_01]: NOTE this\n"
    )
    assert transcript("a.vtt", text).segments == (
        Segment("1 < 2", 3_600_500, 3_602_000, speaker="Ana Ruiz"),
        Segment("yes no", 3_600_500, 3_602_000, speaker="Bo"),
        Segment("NOTE this", 3_603_000, 3_604_000, speaker="SPEAKER_01"),
    )


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_spoken_number_is_not_taken_for_a_cues_number(numbered, gap):
    cues = [
        f"{number}\n" * numbered + f"00:00:0{number},000 --> 00:00:09,000\n{said}"
        for number, said in enumerate(["call\n911", "42", "7"], 1)
    ]
    assert transcript("a.srt", gap.join(cues)).text == "call 911 42 7"


def test_rolling_captions_say_each_line_once():
    text = (
        "WEBVTT\n\n00:00.000 --> 00:01.000\n \nno<00:00.500><c> way</c>\n\n"
        "00:01.000 --> 00:01.010\nno way\n \n\n"
        "00:01.010 --> 00:02.000\nno way\nno<00:01.500><c> way</c>\n\n"
        "00:02.000 --> 00:02.010\nno way\n \n\n00:02.010 --> 00:03.000\nno way\nyes\n"
    )
    assert transcript("a.vtt", text).text == "no way no way yes"


def test_whispers_json_keeps_its_times():
    text = '{"text": " Hi", "segments": [{"id": 0, "start": 0.5, "end": 1, "text": " Hi"}]}'
    assert transcript("a.json", text).segments == (Segment(" Hi", 500, 1000),)


def test_nlp_has_a_segment_for_each_turn():
    text = "token|speaker|ts|endTs|punctuation\n5|1|0.1|0.2|%\nup|1|0.2|0.4|.\nyes|2|||\n"
    first, second = transcript("a.nlp", text).segments
    assert (first.text, first.start_ms, first.end_ms, first.speaker) == ("5% up.", 100, 400, "1")
    assert second.words == (Word("yes", speaker="2"),)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("the casa@s:spa is roja@s .", "the/en casa/es is/en roja/es"),
        ("[- spa] la house@s ?", "la/es house/en"),
        ("Ana@s:eng&spa Ana's@s:eng&spa+eng parkear@s:eng+spa", "Ana/und Ana's/mul parkear/mul"),
        ("+< <I was> [//] I [/] I (.) am +...", "I/en was/en I/en I/en am/en"),
        (
            "(be)cause u:m &-uh &=laughs &+fr &s xxx 0is (1.5) ↫b-b↫boy",
            "because/en um/en uh/en boy/en",
        ),
        ("gonna [: going to] [=! loud] b@l ice+cream", "gonna/en b/en ice/en cream/en"),
        ("New_York@s:spa , no [x 2] .", "New/es York/es no/en no/en"),
        ("<muy bien> [@s] then\n\tmore .", "muy/es bien/es then/en more/en"),
    ],
)
def test_chat_gives_the_spoken_words_with_their_languages(line, expected):
    found = transcript(
        "a.cha", f"@Languages:\teng, spa\n*ANA:\t{line} \x155_90\x15\n%eng:\tno\n\tno\n"
    )
    assert " ".join(f"{word.text}/{word.language}" for word in found.words()) == expected
    assert found.text.split() == [word.text for word in found.words()]
    assert [(s.speaker, s.start_ms, s.end_ms) for s in found.segments] == [("ANA", 5, 90)]


@needs_shared
def test_no_markup_is_left_in_real_chat_and_no_mark_is_lost():
    for name, document in read(SHARED / "bangor-miami").items():
        words = list(document.transcript.words())
        assert set(document.languages) == {"en", "es"}
        assert all(word.text.replace("'", "").replace("-", "").isalpha() for word in words)
        source = (SHARED / "bangor-miami" / f"{name}.cha").read_text(encoding="utf-8")
        spoken = " ".join(line for line in source.split("\n") if line.startswith("*"))
        mixed = [token for token in spoken.split() if "+" in token.partition("@s:")[2]]
        counts = Counter(word.language for word in words)
        assert counts["mul"] == sum(token.count("_") + 1 for token in mixed)
        assert set(counts) <= {"en", "es", "und", "mul"}


@needs_shared
def test_earnings_calls_give_the_known_errors():
    from whisper_normalizer.english import EnglishTextNormalizer

    normalize = EnglishTextNormalizer()

    def words(name):
        calls = read(SHARED / "earnings21" / name)
        return [normalize(calls[call].transcript.text).split() for call in sorted(calls)]

    reference = words("reference")
    assert sum(map(len, reference)) == 64_288
    known = {"amazon": 10_247, "google": 9_930, "microsoft": 9_786, "speechmatics": 10_130}
    assert {name: sum(map(Levenshtein.distance, reference, words(name))) for name in known} == known
