import json

import numpy as np
import pytest

import csbench
from csbench.providers.vendors.openai import OpenAI
from tests.support.audio import tone, write_audio
from tests.support.fake_openai import error, reply
from tests.support.paths import SHARED, needs_shared

KEY = "sk-test-0123456789abcdef"


def test_hints_name_one_language_only_for_a_clip_that_has_one(project, server):
    languages = [["en", "es"], ["es-MX"], [], ["yue", "en"]]
    project.set_clips([project.clip(n, languagePair=each) for n, each in enumerate(languages)])
    project.run("--provider", "fake:whisper-1")
    sent = {
        (call.fields["model"], call.clip): [f for f in call.fields.items() if "lang" in f[0]]
        for call in server.calls
    }
    assert {trial: fields for trial, fields in sent.items() if fields} == {
        ("gpt-transcribe", 0): [("languages[]", "en"), ("languages[]", "es")],
        ("gpt-transcribe", 1): [("languages[]", "es")],
        ("whisper-1", 1): [("language", "es")],
    }


def test_the_variables_in_a_dotenv_file_are_used(project, server):
    project.add_clips(1)
    (project.folder / ".env").write_text(
        f"\ufeffOPENAI_API_KEY={KEY}\r\nOPENAI_BASE_URL={server.url}\r\n"
        "OPENAI_TRANSCRIPTION_MODEL=whisper-1\nOPENAI_TRANSCRIPTION_LANGUAGE=fr\n"
        "OPENAI_TRANSCRIPTION_RESPONSE_FORMAT=verbose_json\nOPENAI_TRANSCRIPTION_TIMESTAMPS=word\n"
        'OPENAI_TRANSCRIPTION_PROMPT="Hola, team"\n',
        encoding="utf-8",
    )
    project.run(provider="openai")
    [call] = server.calls
    assert call.headers["authorization"] == f"Bearer {KEY}"
    assert dict(call.fields) == {
        "model": "whisper-1",
        "language": "fr",
        "response_format": "verbose_json",
        "timestamp_granularities[]": "word",
        "prompt": "Hola, team",
    }


def test_a_configured_server_gets_only_the_key_that_its_entry_names(project, server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "TRANSCRIPTION_PROMPT"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: private")
    monkeypatch.setenv("OWN_KEY", KEY)
    base = {"type": "openai", "base_url": server.url}
    project.configure(
        fake=base | {"model": "a"}, own=base | {"model": "b", "api_key_env": "OWN_KEY"}
    )
    project.add_clips(1)
    project.run("--provider", "own")
    keys = {call.fields["model"]: call.headers.get("authorization") for call in server.calls}
    assert keys == {"a": None, "b": f"Bearer {KEY}"}
    assert "private" not in repr(server.calls)


def test_a_key_that_the_server_echoes_is_written_nowhere(project, server, monkeypatch):
    monkeypatch.setenv("OWN_KEY", KEY)
    project.configure(fake={"type": "openai", "base_url": server.url, "api_key_env": "OWN_KEY"})
    project.add_clips(2)
    echoes = [reply(json={"text": "hi", "auth": KEY}), error(400, message=f"{KEY}, sk-te****cdef")]
    server.behave = lambda call: echoes[call.clip]
    everything = project.run(status=1).encode() + project.written_bytes()
    assert b"HTTP 400: [key], [key]" in everything
    assert KEY.encode() not in everything


def test_a_missing_key_is_named_but_is_not_needed_for_a_rerun(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    project.add_clips(1)
    assert "set OPENAI_API_KEY" in project.run(provider="openai", status=1)
    project.run()
    project.run(provider="openai")
    assert len(server.calls) == 1


def test_all_says_who_gets_the_audio_and_a_key_alone_spends_nothing(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    project.configure(
        fake={"type": "openai", "base_url": server.url},
        whisper={"model": "tiny", "options": {"temperature": 0}},
    )
    project.add_clips(1)
    output = project.run(provider="all")
    assert f"The audio will go to: fake ({server.url}), whisper (on this machine)" in output
    assert "openai (OPENAI_API_KEY is not set)" in output

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project.csbench("run", "--output", "default", "--cache", "empty")
    assert len(server.calls) == 1


def test_audio_goes_as_it_is_or_as_flac_or_not_at_all(project, server):
    project.configure(fake={"type": "openai", "base_url": server.url, "max_upload_mb": 0.1})
    audio = project.folder / "data"
    audio.mkdir()
    mp3 = write_audio(audio / "a.mp3", tone(1, 44_100), 44_100, "mp3").rename(audio / "a.wav")
    write_audio(audio / "b.aiff", tone(1, 8000), 8000, "pcm_s16be")
    write_audio(audio / "c.wav", np.zeros((1, 160_000)), 16_000, "pcm_s16le")
    noise = np.random.default_rng(0).uniform(-1, 1, (1, 160_000))
    write_audio(audio / "d.wav", noise, 16_000, "pcm_s16le")
    project.set_clips([{"audioPath": name} for name in ("a.wav", "b.aiff", "c.wav", "d.wav")])
    assert "the limit is 0.1 MB" in project.run(status=1)
    assert sorted(call.filename for call in server.calls) == ["audio.flac"] * 2 + ["audio.mp3"]
    assert mp3.read_bytes() in [call.audio for call in server.calls]


def test_the_plain_text_format_works(project, server):
    options = {"response_format": "text"}
    project.configure(fake={"type": "openai", "base_url": server.url, "options": options})
    project.add_clips(1)
    server.behave = lambda call: reply(text="Clip number 0\n")
    project.run()
    assert project.system()["wer"]["errors"] == 0
    assert project.read("fake/c0/raw.json") == "Clip number 0\n"


def parse(raw):
    return OpenAI.parse(raw, {"fields": {"response_format": "json"}})


def test_words_go_to_the_segment_in_which_they_start():
    body = {
        "text": "a b",
        "languages": [{"code": "en"}, {"code": "es"}],
        "segments": [{"text": " a", "start": 0, "end": 1}, {"text": " b", "start": "1", "end": 2}],
        "words": [{"word": "a", "start": 0, "end": 1}, {"word": "b", "start": 1, "end": 2}],
    }
    transcript = parse(json.dumps(body).encode())
    assert [segment.words for segment in transcript.segments] == [
        (csbench.Word("a", 0, 1000),),
        (csbench.Word("b", 1000, 2000),),
    ]
    assert transcript.languages == ("en", "es")
    assert "languageChangePoints" not in transcript.capabilities()


@needs_shared
def test_recorded_responses_parse():
    folder = SHARED / "provider-responses/openai"
    verbose = parse((folder / "whisper1_verbose_words.json").read_bytes())
    assert verbose.languages == ("en",)
    assert next(verbose.words()) == csbench.Word("Galileo", 0, 660)
    assert verbose.text.endswith("solar system bodies.")
    [segment] = parse((folder / "diarized_json.json").read_bytes()).segments
    assert (segment.speaker, segment.end_ms) == ("A", 3150)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[run]\nconcurency = 2", "no setting `concurency`"),
        ("[run\n", "line 1"),
        ("[providers.fake]\ntype = 'openai'\nconcurrency = 0", "[providers.fake]"),
        ("[providers.fake]\ntype = 'opanai'", "no provider type 'opanai'"),
        ("[providers.fake]\napi_key = 'SECRET'", "Keep the key in .env"),
        ("[providers.fake]\napi_key_env = 'gsk_1SECRET'", "name of a variable"),
        ("[providers.fake]\nbase_url = 'http://u:SECRET@127.0.0.1'", "can't hold a password"),
        ("[providers.fake]\nbase_url = 'localhost:8000'", "should look like"),
        ("[scoring]\nnormalizer = 'fancy'", "no normaliser 'fancy'"),
    ],
)
async def test_a_wrong_config_says_what_is_wrong_and_prints_no_secret(project, config, message):
    project.add_clips(1)
    project.configure(config)
    with pytest.raises(csbench.InputError) as caught:
        await csbench.run(providers="fake")
    assert message in str(caught.value)
    assert "SECRET" not in str(caught.value)
