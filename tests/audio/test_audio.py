import numpy as np
import pytest

from csbench.audio.decode import decode_mono
from csbench.audio.encode import source_as_flac
from csbench.audio.identity import file_hash, source_hash
from csbench.audio.inspect import inspect
from csbench.errors import AudioError
from csbench.records import AudioSource
from tests.support.audio import decode, numbered_wav, tone, write_audio


def source(path, *stretch):
    made = AudioSource(str(path), *stretch)
    return made, source_hash(made, file_hash(str(path)))


def noise(channels, length):
    return np.random.default_rng(0).uniform(-0.9, 0.9, (channels, length))


@pytest.mark.parametrize(
    ("name", "codec", "rate", "channels", "extension"),
    [
        ("a.wav", "pcm_s16le", 16_000, 1, "wav"),
        ("a.wav", "pcm_u8", 11_025, 1, "wav"),
        ("a.wav", "pcm_f32le", 96_000, 6, "wav"),
        ("a.wav", "pcm_mulaw", 8000, 1, "wav"),
        ("a.flac", "flac", 44_100, 2, "flac"),
        ("a.mp3", "mp3", 22_050, 2, "mp3"),
        ("a.opus", "libopus", 48_000, 1, "ogg"),
        ("a.webm", "libopus", 48_000, 2, "webm"),
        ("a.m4a", "aac", 44_100, 2, "m4a"),
        ("a.m4a", "alac", 44_100, 1, None),
        ("a.aac", "aac", 32_000, 1, None),
        ("a.ts", "mp2", 48_000, 2, None),
        ("a.aiff", "pcm_s24be", 48_000, 2, None),
    ],
)
def test_any_common_audio_comes_out_as_the_same_tone(
    tmp_path, name, codec, rate, channels, extension
):
    audio = source(write_audio(tmp_path / name, tone(2, rate, channels), rate, codec))
    info = inspect(*audio)
    assert (info.duration_ms, info.extension) == (pytest.approx(2000, abs=80), extension)
    samples = decode_mono(*audio, 16_000)[8000:24_000]
    assert samples.dtype == np.float32
    assert np.abs(np.fft.rfft(samples)).argmax() == 440
    assert samples.std() == pytest.approx(0.4 / 2**0.5, rel=0.1)


@pytest.mark.parametrize("codec", ["pcm_s16be", "pcm_s24be"])
def test_converting_to_flac_loses_nothing(tmp_path, codec):
    audio = source(write_audio(tmp_path / "a.aiff", noise(1, 9001), 22_050, codec))
    (tmp_path / "b.flac").write_bytes(source_as_flac(*audio))
    converted, rate = decode(*source(tmp_path / "b.flac"))
    assert rate == 22_050
    np.testing.assert_array_equal(converted, decode(*audio)[0])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.mp3", "mp3")]
)
@pytest.mark.parametrize("start_ms", [250, 4321])
def test_a_stretch_is_cut_to_the_sample(tmp_path, name, codec, start_ms):
    path = write_audio(tmp_path / name, noise(1, 8 * 16_000), 16_000, codec)
    stretch = source(path, start_ms, start_ms + 1500)
    expected = decode(*source(path))[0][:, start_ms * 16 : (start_ms + 1500) * 16]
    np.testing.assert_allclose(decode(*stretch)[0], expected, atol=1e-4)
    assert inspect(*stretch).duration_ms == 1500


@pytest.mark.parametrize(
    "content", [b"", b"RIFF", numbered_wav(1, 0), b"ffconcat version 1.0\nfile b.wav"]
)
def test_what_holds_no_sound_of_its_own_is_refused(tmp_path, content):
    (tmp_path / "b.wav").write_bytes(numbered_wav(1))
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(AudioError):
        inspect(*source(tmp_path / "a.wav"))


def test_audio_that_changes_after_its_check_is_not_used(tmp_path):
    path = tmp_path / "a.wav"
    path.write_bytes(numbered_wav(1))
    checked = source(path)
    path.write_bytes(numbered_wav(2))
    with pytest.raises(AudioError, match="changed during the run"):
        decode(*checked)


def test_tags_in_an_old_encoding_do_no_harm(tmp_path):
    tag = b"LIST\x10\0\0\0INFOINAM\x04\0\0\0ni\xf1\0"
    plain = numbered_wav(1)
    (tmp_path / "a.wav").write_bytes(plain[:36] + tag + plain[36:])
    assert decode(*source(tmp_path / "a.wav"))[0].shape == (1, 1600)
