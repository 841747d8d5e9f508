"""Speakers' names and time stamps leave the text, and speech with a colon stays in it."""

import time

import pytest

from csbench.formats.transcripts.labels import without_labels
from csbench.records import Transcript


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        ("Agent: hello", "Agent=hello"),
        ("Agent: hello Customer: hi there", "Agent=hello|Customer=hi there"),
        ("agent: hello customer: hi", "agent=hello|customer=hi"),
        ("AGENT:Hello.\r\nCUSTOMER:5 boxes", "AGENT=Hello.|CUSTOMER=5 boxes"),
        ("**Agent:** hello\n**Caller**: hi", "Agent=hello|Caller=hi"),
        ("Agent : bonjour Client : salut", "Agent=bonjour|Client=salut"),
        ("Agent: tell the customer: no. Caller: ok", "Agent=tell the customer: no.|Caller=ok"),
        ("Agent: Hi. Caller: Yes. Alien: that one.", "Agent=Hi.|Caller=Yes. Alien: that one."),
        ("Agent: Hello. Ana: Hi. Agent: Bye.", "Agent=Hello.|Ana=Hi.|Agent=Bye."),
        ("Agent: Two things. Billing: late.", "Agent=Two things. Billing: late."),
        ("Agent: Hi. Thanks Customer: bye", "Agent=Hi. Thanks|Customer=bye"),
        ("Support Agent: hello", "Support Agent=hello"),
        ("Agent (Tom): hello\nCustomer (Ana): hi", "Agent (Tom)=hello|Customer (Ana)=hi"),
        ("Speaker 1 (00:00):\nhello\n\nSpeaker 2 (01:05):\nhi", "Speaker 1=hello|Speaker 2=hi"),
        ("Ana Ruiz (12:07): at 10:30", "Ana Ruiz=at 10:30"),
        ("Ana Ruiz  0:03\nhello\n\nTom  1:10\nhi", "Ana Ruiz=hello|Tom=hi"),
        ("Speaker 1 0:03\nhello", "Speaker 1=hello"),
        ("[00:00:01] Ana: hello [00:00:04] Tom: hi", "Ana=hello|Tom=hi"),
        ("10:31 Agent: hello\n10:32 Customer: hi", "Agent=hello|Customer=hi"),
        ("Ana: hello\nDr. de la Cruz: hi\nthere", "Ana=hello|Dr. de la Cruz=hi there"),
        ("Ana: Hello. Tom: Hi.", "Ana=Hello.|Tom=Hi."),
        ("A: hello B: hi A: bye", "A=hello|B=hi|A=bye"),
        ("ana.r: hello\niPhone: hi\nana.r: bye", "ana.r=hello|iPhone=hi|ana.r=bye"),
        ("[SPEAKER_00]: hello\n[SPEAKER_01]: hi", "SPEAKER_00=hello|SPEAKER_01=hi"),
        ("(speaker 0) hello (speaker ?) hm", "speaker 0=hello|None=hm"),
        ("客服\uff1a你好。客户\uff1a谢谢", "客服=你好。|客户=谢谢"),
    ],
)  # fmt: skip
def test_labels_become_speakers(text: str, turns: str) -> None:
    transcript = without_labels(text)
    assert "|".join(f"{turn.speaker}={turn.text}" for turn in transcript.segments) == turns
    assert transcript == Transcript.of(transcript.segments)


@pytest.mark.parametrize(
    "text",
    [
        "[00:01] good [00:02.5] day",
        "0:00\ngood\n0:04\nday",
        "00:00:01 good\n00:00:04 day",
        "[00:00.000 --> 00:02.000] good day",
        "good day (00:01:10)",
    ],
)
def test_time_stamps_are_dropped(text: str) -> None:
    assert without_labels(text) == Transcript("good day")


@pytest.mark.parametrize(
    "text",
    [
        "he said: no",
        "He said: no. She said: yes.",
        "HE SAID: NO\nSHE SAID: YES\nHE SAID: FINE",
        "at 10:30",
        "10:30",
        "00:17 Uhr",
        "10:30 is fine\n11:30 is not",
        "See you Friday 10:30\nor later",
        "the train (10:30) is late",
        "Warning: hot",
        "Alien: the film",
        "Step 1: open it. Step 2: close it.",
        "History: none.\nPlan: rest.",
        "I asked the agent: why",
        "my advice as a travel agent: go",
        "Here is the thing: no.\nAnd another thing: yes.",
        "John 3:16 says so",
        "go to https://example.com",
        "他说\uff1a不。她说\uff1a好。",
        "the  speaker is loud",
    ],
)
def test_speech_is_never_cut(text: str) -> None:
    assert without_labels(text) == Transcript(text)


def test_a_name_that_is_known_needs_no_dialogue() -> None:
    assert without_labels("ana: hello", ["Ana"]).text == "hello"


@pytest.mark.parametrize("piece", [":", " ", "A: ", "\n", "0:00\n", "("])
def test_long_texts_take_linear_time(piece: str) -> None:
    start = time.process_time()
    without_labels(piece * 10_000 + ":")
    assert time.process_time() - start < 2
