"""No file is heard in part, or as silence, without a word."""

import av
import numpy as np
import pytest

from csbench.audio.decode import decode_mono
from csbench.audio.identity import as_heard, file_hash, source_hash
from csbench.audio.inspect import inspect, survey
from csbench.audio.mix import mixed
from csbench.errors import AudioError
from csbench.records import AudioSource
from tests.support.audio import numbered_wav, tone, write_audio

RATE = 16_000
TAGS = b"LIST" + (400).to_bytes(4, "little") + b"INFO".ljust(400, b"x")


def heard(path, *stretch):
    """What checking says of a file, and its samples."""
    source = AudioSource(str(path), *stretch)
    digest, info = survey(source.path)
    if info is None or stretch:
        info = inspect(source, source_hash(source, digest))
    info = as_heard(info, None)
    return info, decode_mono(source, info.hash, RATE)


def stating(size, wav):
    return (
        wav[:4]
        + (36 + size).to_bytes(4, "little")
        + wav[8:40]
        + size.to_bytes(4, "little")
        + wav[44:]
    )


def encoded(path, codec, hertz=440, rate=48_000):
    return write_audio(path, tone(1, rate, hertz=hertz), rate, codec).read_bytes()


@pytest.mark.parametrize(
    ("content", "levels"),
    [
        (stating(800, numbered_wav(7)), [7]),
        (stating(0, numbered_wav(7)), [7]),
        (stating(800, numbered_wav(7)) + b"\7", [7]),
        (numbered_wav(1) + numbered_wav(2) + numbered_wav(3), [1, 2, 3]),
        (numbered_wav(1) + TAGS + numbered_wav(2) + TAGS, [1, 2]),
        (numbered_wav(1) + numbered_wav(2)[36:], [1, 2]),
        (numbered_wav(1) + stating(2, numbered_wav(2)), [1, 2]),
    ],
    ids=range(7),
)
def test_a_wav_is_read_past_its_header_and_gets_a_new_hash(tmp_path, content, levels):
    (path := tmp_path / "a.wav").write_bytes(content)
    info, samples = heard(path)
    np.testing.assert_array_equal(samples * 32_768, np.repeat(levels, 1600))
    assert (info.duration_ms, info.extension) == (100 * len(levels), None)
    assert info.remarks == ("understated",) and info.hash != file_hash(str(path))
    assert set(heard(path, info.duration_ms - 20)[1] * 32_768) == {levels[-1]}


@pytest.mark.parametrize(
    "tail", [b"", TAGS, TAGS[:300], bytes(5000), b"ID3\4\0\0" + b"\xff" * 900], ids=range(5)
)
def test_tags_and_padding_are_not_audio(tmp_path, tail):
    (path := tmp_path / "a.wav").write_bytes(numbered_wav(7) + tail)
    info, samples = heard(path)
    assert (info.hash, info.extension, len(samples)) == (file_hash(str(path)), "wav", 1600)


def test_audio_that_ends_early_is_remarked_on(tmp_path):
    (path := tmp_path / "a.wav").write_bytes(numbered_wav(7, 2))
    assert [heard(path, 1000, end)[0].remarks for end in (2010, 4000)] == [(), ("short",)]
    path.write_bytes(numbered_wav(7, 2)[:9000])
    assert heard(path)[0].remarks == ("short",)


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.opus", "libopus")])
def test_joined_files_that_decode_whole_are_converted(tmp_path, name, codec):
    (path := tmp_path / name).write_bytes(encoded(path, codec) + encoded(path, codec, 300))
    info, _ = heard(path)
    assert (info.duration_ms, info.extension) == (pytest.approx(2000, abs=30), None)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "stretch", "cause"),
    [
        ("a.wav", "pcm_s16le", 8000, (), "different formats"),
        ("a.aiff", "pcm_s16be", 48_000, (), "more than its header"),
        ("a.m4a", "aac", 48_000, (), "more than its header"),
        ("a.mp3", "mp3", 32_000, (), "rate or its channels change"),
        ("a.flac", "flac", 48_000, (100, 500), "can't be cut"),
    ],
)
def test_other_joined_files_are_refused(tmp_path, name, codec, rate, stretch, cause):
    (path := tmp_path / name).write_bytes(encoded(path, codec) + encoded(path, codec, rate=rate))
    with pytest.raises(AudioError, match=cause):
        heard(path, *stretch)


def with_tracks(path, default):
    with av.open(str(path), "w") as container:
        tracks = [container.add_stream("flac", rate=RATE, layout="mono") for _ in range(2)]
        for number in default:
            tracks[number].disposition = 1
        for level, track in enumerate(tracks, 1):
            frame = av.AudioFrame.from_ndarray(np.full((1, 1600), level, "i2"), "s16", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*track.encode(frame), *track.encode(None)])
    return path


def test_the_default_track_is_heard(tmp_path):
    for number, remark in enumerate(["first track", "other track"]):
        info, samples = heard(path := with_tracks(tmp_path / "a.mkv", [number]))
        assert (set(samples * 32_768), info.remarks) == ({number + 1}, (remark,))
        assert (info.hash == file_hash(str(path))) == (number == 0)
    with pytest.raises(AudioError, match="2 audio tracks"):
        heard(with_tracks(tmp_path / "a.mkv", [0, 1]))


def mix(*channels, block=5000):
    samples = np.array(channels, np.float32)
    blocks = np.split(samples, range(block, samples.shape[1], block), axis=1)
    return np.concatenate(list(mixed(blocks, RATE)))


def test_a_mix_is_the_mean_unless_that_would_cancel():
    [one], [other] = tone(2, RATE), tone(2, RATE, hertz=300)
    for second in (one, other, other - 0.1 * one, 0 * one):
        np.testing.assert_allclose(mix(one, second), (one + second) / 2, atol=1e-6)
    np.testing.assert_allclose(mix(one, -0.8 * one), 0.9 * one, atol=1e-6)
    np.testing.assert_allclose(mix(0 * one, one, -one, one), 0.75 * one, atol=1e-6)


def test_a_channel_that_is_inverted_for_a_while_is_never_lost():
    [one] = tone(3, RATE)
    flawed = one * np.repeat([1, -1, 1], RATE)
    assert mix(one, flawed).reshape(60, -1).std(1).min() > 0.9 * one.std()
    np.testing.assert_array_equal(mix(one, flawed), mix(one, flawed, block=777))
