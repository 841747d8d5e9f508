"""Options are published with the results, so a secret in them is refused."""

import pytest

from csbench.errors import InputError
from csbench.providers.registry import make_provider
from csbench.providers.settings import ProviderSettings

SECRET = "s3cr3t-0123456789"
NAMES = """api_key apiKey APIKey API_KEY apikey x-api-key xi-api-key x-gladia-key key api_keys
Authorization Proxy-Authorization auth token access_token accessToken hf_token HF_TOKEN
use_auth_token secret client_secret aws_secret_access_key aws_access_key_id password db.passwd
Ocp-Apim-Subscription-Key subscriptionkey webhook_auth_header_value credentials Cookie api_key2
"""


@pytest.mark.parametrize("name", NAMES.split())
def test_a_secret_is_known_by_its_name_at_any_depth(name):
    for options in ({name: SECRET}, {"a": {"b": [{name: SECRET}]}}, {name: [SECRET]}):
        with pytest.raises(ValueError, match=r"\.env, and name its variable in api_key_env") as no:
            ProviderSettings(options=options)
        assert name in str(no.value)
        assert SECRET not in str(no.value)


@pytest.mark.parametrize(
    "options",
    [
        {"callback": f"https://me:{SECRET}@example.com/done"},
        {"callback": f"https://example.com/done?id=1&api%5Fkey={SECRET}"},
        {"audio": f"https://example.com/a.wav?sv=1&sig={SECRET}"},
        {"extra": {"X-Mine": f"Bearer {SECRET}"}},
        {"auth_headers": [f"X-Mine: {SECRET}"]},
        {"headers": [f"X-Api-Key: {SECRET}"]},
        {"headers": [["X-Api-Key", SECRET]]},
        {"headers": [{"name": "X-Api-Key", "value": SECRET}]},
        {"auth": {"user": "me", "word": SECRET}},
        {"config": f'{{"apiKey": "{SECRET}"}}'},
        {"note": f"sk-proj-{SECRET}"},
        {f"sk-proj-{SECRET}": True},
        {"password": 123456789},
    ],
)
def test_a_secret_is_known_by_its_form(options):
    with pytest.raises(ValueError, match="looks like a secret") as refused:
        ProviderSettings(options=options)
    assert "123456789" not in str(refused.value)


def test_the_providers_own_key_is_refused_under_any_name(monkeypatch):
    monkeypatch.setenv("MINE", SECRET)
    with pytest.raises(ValueError, match=r"options\.tag looks"):
        ProviderSettings(api_key_env="MINE", options={"tag": [f"run {SECRET}"]})
    monkeypatch.setenv("DEEPGRAM_API_KEY", SECRET)
    with pytest.raises(InputError, match=r"options\.tag looks"):
        make_provider("deepgram", {"deepgram": ProviderSettings(options={"tag": SECRET})})
    monkeypatch.setenv("OPENAI_TRANSCRIPTION_PROMPT", f"sk-proj-{SECRET}")
    with pytest.raises(InputError, match="looks like a secret"):
        make_provider("openai", {})


def test_real_options_pass(monkeypatch):
    monkeypatch.setenv("MINE", "none")
    options = {
        "max_tokens": 9,
        "max_new_tokens": 9,
        "pad_token_id": 0,
        "eos_token": "</s>",
        "no_speech_token": 50362,
        "suppress_tokens": "-1",
        "token": True,
        "keyterms": ["password", "API key"],
        "keyterm": "Basic authentication",
        "keywords": ["token:2", "secret:1"],
        "keyterms_prompt": ["Bearer bonds"],
        "hotwords": "monkey",
        "replace": "password:redacted",
        "redact_pii_policies": ["password"],
        "diarization": "none",
        "prompt": "See https://example.com/a?b=1, or write to me@example.com",
        "prompt_cache_key": "a",
        "webhook_auth_header_name": "X-Api-Key",
        "context": {"general": [{"key": "domain", "value": "Healthcare"}]},
        "custom_spelling_config": {"spelling_dictionary": {"1Password": ["one password"]}},
    }
    assert ProviderSettings(api_key_env="MINE", options=options).options == options


def test_a_run_with_a_secret_in_its_options_sends_and_writes_nothing(project, server):
    project.add_clips(1)
    entry = {"type": "openai", "base_url": server.url, "options": {"api_key": SECRET}}
    project.configure(fake=entry)
    output = project.run(status=2)
    assert "api_key_env" in output
    assert SECRET not in output
    assert not server.calls
    assert not project.results.exists()
