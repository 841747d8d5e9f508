"""Replies with several channels, in the shapes that the vendors document."""

import json

import httpx
import pytest

from csbench.providers.settings import ProviderSettings
from csbench.providers.vendors.assemblyai import AssemblyAI
from csbench.providers.vendors.azure import Azure
from csbench.providers.vendors.deepgram import Deepgram
from csbench.providers.vendors.elevenlabs import ElevenLabs
from csbench.providers.vendors.gladia import Gladia
from csbench.providers.vendors.speechmatics import Speechmatics

# The answer fits in a pause too short to end a turn, and "mm" overlaps the last turn.
SAID = [(0, "ready", 0, 400), (0, "then", 800, 1000), (0, "go", 1000, 1400)]
SAID += [(1, "yes", 450, 750), (1, "mm", 950, 1100)]
TURNS = [(0, "ready", 0, 400), (0, "then go", 800, 1400), *SAID[3:]]
TEXTS = ["ready then go", "yes mm"]


def words(channel, name):
    return [{name: w, "start": a / 1000, "end": b / 1000} for c, w, a, b in SAID if c == channel]


DEEPGRAM = [
    {"alternatives": [{"transcript": text, "words": words(c, "word")}]}
    for c, text in enumerate(TEXTS)
]
SCRIBE = [{"text": t, "channel_index": c, "words": words(c, "text")} for c, t in enumerate(TEXTS)]
REPLIES = [
    (Deepgram, {"results": {"channels": DEEPGRAM}}),
    (ElevenLabs, {"transcripts": SCRIBE}),
    (
        ElevenLabs,
        {"text": "", "words": [w | {"channel_index": c} for c in (0, 1) for w in words(c, "text")]},
    ),
    (
        Azure,
        {
            "combinedPhrases": [{"channel": c, "text": text} for c, text in enumerate(TEXTS)],
            "phrases": [
                {"channel": c, "text": t, "offsetMilliseconds": a, "durationMilliseconds": b - a}
                for c, t, a, b in TURNS
            ],
        },
    ),
    (
        Gladia,
        {
            "result": {
                "transcription": {
                    "full_transcript": "",
                    "utterances": [
                        {"channel": c, "text": t, "start": a / 1000, "end": b / 1000}
                        for c, t, a, b in TURNS
                    ],
                }
            }
        },
    ),
    (
        AssemblyAI,
        {
            "status": "completed",
            "text": "",
            "words": [{"channel": str(c), "text": w, "start": a, "end": b} for c, w, a, b in SAID],
        },
    ),
    (
        Speechmatics,
        {
            "results": [
                {
                    "channel": str(c),
                    "alternatives": [{"content": w}],
                    "start_time": a / 1000,
                    "end_time": b / 1000,
                }
                for c, w, a, b in SAID
            ]
        },
    ),
]


@pytest.mark.parametrize(("vendor", "reply"), REPLIES)
def test_channels_are_read_in_order_of_time_as_speakers(vendor, reply):
    heard = vendor.parse(json.dumps(reply).encode(), {})
    assert heard.text == "ready yes then go mm"
    assert [(each.channel, each.speaker) for each in heard.segments] == [("0", "0"), ("1", "1")] * 2


def test_a_transcript_for_each_channel_is_an_answer():
    reply = httpx.Response(200, json={"transcripts": SCRIBE})
    assert ElevenLabs("scribe", ProviderSettings()).is_answer(reply, {})


def test_a_channel_without_times_keeps_its_words():
    reply = {"transcripts": [SCRIBE[0] | {"words": []}, SCRIBE[1]]}
    assert ElevenLabs.parse(json.dumps(reply).encode(), {}).text == "yes mm ready then go"
