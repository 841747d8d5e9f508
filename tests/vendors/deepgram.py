from tests.vendors.fake import END, FakeVendor, known, listed, text_of, valid

_MODEL = {"name": "general-nova-3", "version": "2026-10-23.0", "arch": "nova-3"}
_REQUEST = {"request_id": "r", "sha256": "0", "created": "2027-01-01T00:00:00Z", "duration": 0.5}


class FakeDeepgram(FakeVendor):
    key_header = "Authorization", "Token {}"
    bad_key = 401, {"err_code": "INVALID_AUTH", "err_msg": "Invalid credentials."}
    no_credit = 402, {"err_code": "ASR_PAYMENT_REQUIRED", "err_msg": "No credits."}

    def routes(self):
        return [
            self.route("POST", "/v1/listen", "submit", self.transcribe),
            self.route("GET", "/v1/listen", "stream", self.stream),
        ]

    async def transcribe(self, request):
        from deepgram.listen.v1.media.raw_client import RawMediaClient
        from deepgram.types import ListenV1Response

        fields = known(listed(request.query), RawMediaClient.transcribe_file)
        channel = self.channel(self.bill(await request.read(), fields), fields)
        metadata = _REQUEST | {"channels": 1, "models": ["m"], "model_info": {"m": _MODEL}}
        body = {"metadata": metadata, "results": {"channels": [channel]}}
        return valid(ListenV1Response, body, "punctuated_word")  # which the recordings have

    def channel(self, words, fields):
        def item(word):
            item = {"word": word.text.lower().strip(",."), "punctuated_word": word.text}
            item |= {"language": word.language} if fields.get("language") == "multi" else {}
            item |= {"speaker": word.speaker} if "diarize_model" in fields else {}
            return item | word.seconds | {"confidence": 1}

        best = {"transcript": text_of(words), "confidence": 1, "words": list(map(item, words))}
        return {"alternatives": [best]}

    def socket_fields(self, query):
        from deepgram.listen.v1.client import V1Client

        assert (query["encoding"], query["sample_rate"]) == ("linear16", "16000")
        return known(query, V1Client.connect)

    def hear(self, message, session, frames):
        from deepgram.listen.v1.types import ListenV1CloseStream

        if isinstance(message, bytes):
            return message, []
        assert valid(ListenV1CloseStream, message)["type"] == "CloseStream"
        return END, []

    def results(self, words, fields, is_final):
        from deepgram.listen.v1.types import ListenV1Results

        body = {"type": "Results", "channel_index": [0, 1], "start": 0, "duration": 0.2}
        body["metadata"] = {"request_id": "r", "model_info": _MODEL, "model_uuid": "m"}
        body |= {"is_final": is_final, "channel": self.channel(words, fields)}
        return [valid(ListenV1Results, body)]

    def partial(self, words, frame):
        return self.results(words, {}, False)

    def final(self, words, turn, session):
        return self.results(words, session.fields, True)

    def farewell(self, session):
        from deepgram.listen.v1.types import ListenV1Metadata

        body = {"type": "Metadata", "transaction_key": "deprecated", "channels": 1}
        return [valid(ListenV1Metadata, body | _REQUEST)]
