import json

from aiohttp import web

from tests.vendors.fake import FakeVendor, known, text_of, turns


def _known(name, body):
    """These types check nothing, so only the names that they put on the wire are used."""
    from azure.ai.transcription import models

    fields = getattr(models, name)({})._attr_to_rest_field.values()
    return known(body, [field._rest_name for field in fields])


def _span(words):
    start, end = words[0].start_ms, words[-1].end_ms
    return {"offsetMilliseconds": start, "durationMilliseconds": end - start}


class FakeAzure(FakeVendor):
    key_header = "Ocp-Apim-Subscription-Key", "{}"
    slow_down = 429, {"code": "TooManyRequests", "message": "Too many requests"}

    def routes(self):
        path = "/speechtotext/transcriptions:transcribe"
        return [self.route("POST", path, "submit", self.transcribe)]

    async def transcribe(self, request):
        form, audio = await self.form(request, "audio")
        assert dict(request.query) == {"api-version": "2025-10-15"}
        fields = _known(
            "TranscriptionOptions", json.loads(known(form, ["definition"])["definition"])
        )
        diarized = _known("TranscriptionDiarizationOptions", fields.get("diarization", {}))
        if not (words := self.bill(audio, fields)):
            body = {"code": "UnprocessableEntity", "innerError": {"code": "NoLanguageIdentified"}}
            return web.json_response(body, status=422)
        body = {
            "durationMilliseconds": 500,
            "combinedPhrases": [_known("ChannelCombinedPhrases", {"text": text_of(words)})],
            "phrases": [self.phrase(turn, diarized) for turn in turns(words)],
        }
        return _known("TranscriptionResult", body)

    def phrase(self, turn, diarized):
        words = [_known("TranscribedWord", {"text": word.text} | _span([word])) for word in turn]
        body = {"text": text_of(turn), "words": words, "confidence": 1} | _span(turn)
        body["locale"] = {"es": "es-ES", "en": "en-us"}[turn[0].language]
        return _known(
            "TranscribedPhrase", body | ({"speaker": turn[0].speaker} if diarized else {})
        )
