from aiohttp import web

from tests.vendors.fake import FakeVendor, extent, known, script, text_of, turns


def _valid(name, body):
    """These types are dataclasses, which put what they don't declare in `_unknown_fields`."""
    from gladiaio_sdk.v2.prerecorded import generated_types

    def check(value):
        if isinstance(value, list):
            for item in value:
                check(item)
        elif hasattr(value, "_unknown_fields"):
            known(value._unknown_fields, [])
            check([getattr(value, field) for field in value.__dataclass_fields__])

    check(getattr(generated_types, f"PreRecordedV2{name}").from_dict(body))
    return body


class FakeGladia(FakeVendor):
    key_header = "x-gladia-key", "{}"

    def routes(self):
        return [
            self.route("POST", "/v2/upload", "upload", self.upload),
            self.route("POST", "/v2/pre-recorded", "submit", self.submit),
            self.route("GET", "/v2/pre-recorded/{id}", "poll", self.status),
            self.route("DELETE", "/v2/pre-recorded/{id}", "delete", self.delete),
        ]

    async def upload(self, request):
        _, audio = await self.form(request, "audio")
        file = {"id": "f", "filename": "a.wav", "extension": "wav", "size": len(audio)}
        file |= {"audio_duration": 0.5, "number_of_channels": 1}
        body = {"audio_url": self.keep_upload(audio), "audio_metadata": file}
        return _valid("AudioUploadResponse", body)

    async def submit(self, request):
        fields = _valid("InitTranscriptionRequest", await request.json())
        name = self.start_job(self.uploads[fields["audio_url"]], fields)
        # Nothing is served there: a client must build its own address, to keep its key at home.
        body = {"id": name, "result_url": f"{self.origin}/elsewhere/{name}"}
        return web.json_response(_valid("InitTranscriptionResponse", body), status=201)

    async def status(self, request):
        name, job, outcome = self.poll(request)
        body = {"id": name, "request_id": "r", "version": 2, "kind": "pre-recorded"}
        body |= {"created_at": "2027-01-01T00:00:00Z", "status": "processing"}
        if outcome == "failed":
            body |= {"status": "error", "error_code": 400}
        elif outcome == "done":
            words = script(job.clip)
            heard = {"full_transcript": text_of(words), "languages": ["es", "en"] if words else []}
            heard["utterances"] = [self.utterance(turn, job.fields) for turn in turns(words)]
            times = {"audio_duration": 0.5, "billing_time": 0.5, "transcription_time": 1.0}
            result = {
                "metadata": times | {"number_of_distinct_channels": 1},
                "transcription": heard,
            }
            asked = {"audio_url": job.fields["audio_url"], "model": job.fields.get("model")}
            body |= {"status": "done", "result": result, "request_params": asked}
        return _valid("Response", body)

    def utterance(self, turn, fields):
        words = [{"word": f" {word.text}", "confidence": 1.0} | word.seconds for word in turn]
        body = {"text": text_of(turn), "language": turn[0].language, "words": words}
        body |= {"speaker": turn[0].speaker} if fields.get("diarization") else {}
        return body | extent(turn) | {"confidence": 1.0, "channel": 0}

    async def delete(self, request):
        name, job = self.job(request)
        del self.jobs[name], self.uploads[job.fields["audio_url"]]
        return web.Response(status=202)
