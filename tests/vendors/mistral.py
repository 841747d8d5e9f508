from tests.vendors.fake import FakeVendor, extent, known, text_of, turns, valid


class FakeMistral(FakeVendor):
    def routes(self):
        return [self.route("POST", "/v1/audio/transcriptions", "submit", self.transcribe)]

    async def transcribe(self, request):
        from mistralai.client.models import AudioTranscriptionRequest, TranscriptionResponse

        fields, audio = await self.form(request, "file")
        words = self.bill(audio, known(fields, AudioTranscriptionRequest))
        assert fields.get("timestamp_granularities", "segment") == "segment"
        segments = [
            {"text": f" {text_of(turn)}", **extent(turn)}
            | ({"speaker_id": f"speaker_{turn[0].speaker}"} if fields["diarize"] == "true" else {})
            for turn in turns(words if "timestamp_granularities" in fields else [])
        ]
        body = {"model": fields["model"], "text": text_of(words), "language": None}
        usage = {"prompt_audio_seconds": 1}
        return valid(TranscriptionResponse, body | {"segments": segments, "usage": usage})
