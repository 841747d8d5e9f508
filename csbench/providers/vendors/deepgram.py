"""Deepgram's Nova models, by request or as a stream."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import msgspec

from csbench.errors import InputError
from csbench.providers.failure import Cause
from csbench.providers.hints import Hints
from csbench.providers.remote import Direct, Remote, Upload, as_form
from csbench.providers.settings import ProviderSettings
from csbench.providers.stream_log import Change
from csbench.providers.streaming import Outgoing, Streaming
from csbench.providers.words import (
    in_order_of_time,
    joined,
    language_tag,
    segments_of,
    span_ms,
    speaker_label,
    timed_segments,
)
from csbench.records import Json, Transcript, Word
from csbench.text.languages import language_codes

if TYPE_CHECKING:
    import httpx

_CODES = {"yue": "zh-HK", "nb": "no"}
# Any other hint fails the whole request.
_HINTS = (
    "af ar be bg bn bs ca cs da de el en es et fa fi fr gl gu he hi hr hu id it ja kn ko lt lv mk "
    "mr ms nl no pl pt ro ru sk sl sr sv ta te th tl tr uk vi xh zh zh-HK zu"
)


class _Deepgram(Remote):
    type = "deepgram"
    default_model = "nova-3"
    gives = "word times, word languages, speakers"
    default_base_url = "https://api.deepgram.com"
    default_key_env = "DEEPGRAM_API_KEY"
    key_header = ("Authorization", "Token {}")
    path = "/v1/listen"
    refusals: ClassVar = {"ASR_PAYMENT_REQUIRED": Cause.CREDIT, "INVALID_AUTH": Cause.KEY}

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        super().__init__(name, settings)
        if self.model.startswith("flux"):
            raise InputError(f"{name}: Flux has a protocol of its own, which csbench doesn't speak")

    def fields(self, hints: Hints) -> Json:
        fields: Json = {"model": self.model, "punctuate": True, "profanity_filter": False}
        fields["mip_opt_out"] = True  # keeps the audio out of Deepgram's training
        if hints.speakers and not self.sets("diarize"):
            fields["diarize_model"] = "latest"
        if not self.sets("language", "detect_language"):
            codes = sorted(_CODES.get(code, code) for code in hints.languages)
            fields["language"] = codes[0] if len(codes) == 1 else "multi"  # left out, it is English
            if len(codes) > 1 and "nova-3" in self.model and set(codes) <= set(_HINTS.split()):
                fields["language_hint"] = codes
        return fields

    def priced_as(self, request: Json) -> str:
        fields = request["fields"]
        multi = " multi" if fields.get("language") == "multi" else ""
        diarized = fields.get("diarize_model") or fields.get("diarize")
        speakers = " speakers" if diarized and self.mode == "streaming" else ""
        return super().priced_as(request).removesuffix("-general") + multi + speakers


class Deepgram(_Deepgram, Direct):
    max_upload_mb = 2000
    answer_field = "results"

    async def send(self, request: Json, upload: Upload) -> "httpx.Response":
        query, headers = as_form(request["fields"]), {"Content-Type": upload.media_type}
        return await self.http.post(
            self.path, params=query, content=upload.content, headers=headers
        )

    @staticmethod
    def parse(raw: bytes, request: Json) -> Transcript:
        body = msgspec.json.decode(raw)
        models = body.get("metadata", {}).get("model_info") or {}
        channels = body["results"]["channels"]
        whole = _transcript(channels, list(models.values()))
        heard = {str(number): _best(channel) for number, channel in enumerate(channels)}
        if len(heard) < 2:
            return whole
        words = {name: _words(each) for name, each in heard.items()}
        texts = {name: each["transcript"] for name, each in heard.items()}
        return in_order_of_time(whole, timed_segments(words), texts)


class DeepgramStream(_Deepgram, Streaming):
    def fields(self, hints: Hints) -> Json:
        return super().fields(hints) | {"interim_results": True}

    def query(self, request: Json) -> Json:
        audio = {"encoding": "linear16", "sample_rate": self.sample_rate, "channels": 1}
        return {**request["fields"], **audio}

    def closing(self, frames: int) -> Sequence[Outgoing]:
        return [{"type": "CloseStream"}]

    def is_over(self, before: Sequence[Json], after: Sequence[Json]) -> bool:
        return after[-1].get("type") == "Metadata"

    def error(self, message: Json) -> Cause | None:
        return Cause.SERVER if message.get("type") == "Error" else None

    def close_cause(self, code: int) -> Cause:
        return Cause.REJECTED if code == 1008 else Cause.CONNECTION

    @staticmethod
    def change(message: Json) -> Change | None:
        if message.get("type") != "Results":
            return None
        text = _best(message["channel"])["transcript"]
        return Change(final=f"{text} ") if message.get("is_final") else Change(partial=text)

    @staticmethod
    def transcript(messages: Sequence[Json], request: Json) -> Transcript:
        finals = [
            each for each in messages if each.get("type") == "Results" and each.get("is_final")
        ]
        models = [final.get("metadata", {}).get("model_info") for final in finals]
        return _transcript([final["channel"] for final in finals], list(filter(None, models)))


def _best(channel: Json) -> Json:
    best: Json = (channel["alternatives"] or [{"transcript": ""}])[0]
    return best


def _words(heard: Json) -> list[Word]:
    return [
        Word(
            word.get("punctuated_word") or word["word"],
            *span_ms(word),
            language_tag(word.get("language")),
            speaker_label(word.get("speaker")),
        )
        for word in heard.get("words") or []
    ]


def _transcript(channels: Sequence[Json], models: Sequence[Json]) -> Transcript:
    heard = list(map(_best, channels))
    words = [word for each in heard for word in _words(each)]
    tags = [code for each in heard for code in each.get("languages") or []]
    tags += filter(None, (channel.get("detected_language") for channel in channels))
    versions = sorted({f"{model.get('name')} {model.get('version')}" for model in models})
    text = joined(each["transcript"] for each in heard)
    return Transcript(
        text,
        segments_of(words),
        language_codes(filter(None, map(language_tag, tags))),
        ", ".join(versions) or None,
    )
