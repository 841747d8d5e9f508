"""What `survey` says of a file without decoding it is what decoding would say."""

import hashlib
import io
import random
from pathlib import Path

import av
import numpy as np
import pytest

from csbench.audio import flac
from csbench.audio import inspect as inspecting
from csbench.audio.inspect import inspect, survey
from csbench.errors import AudioError
from csbench.records import AudioSource

soundfile = pytest.importorskip("soundfile")

RATES = [8000, 11025, 12000, 16000, 37800, 44100, 48000]


def noise(chance, samples, channels=1):
    return np.random.default_rng(chance.getrandbits(32)).uniform(-0.1, 0.1, (samples, channels))


def by_libflac(sound, rate=16000, subtype="PCM_16", kind="FLAC"):
    soundfile.write(file := io.BytesIO(), sound, rate, subtype, format=kind)
    return file.getvalue()


def by_ffmpeg(sound, rate=16000, block=None, **tags):
    layout = ["mono", "stereo"][sound.shape[1] - 1]
    with av.open(file := io.BytesIO(), "w", "flac") as container:
        container.metadata.update(tags)
        options = {"frame_size": str(block)} if block else {}
        stream = container.add_stream("flac", rate, options, layout=layout)
        samples = (sound * 32767).astype(np.int16).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(samples, "s16", layout)
        frame.sample_rate = rate
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def any_flac(chance):
    samples = chance.choice(
        [4096, 8192, 16 * chance.randint(2, 900) + 8, chance.randint(50, 20_000)]
    )
    sound, rate = noise(chance, samples, chance.randint(1, 2)), chance.choice(RATES)
    if chance.random() < 0.5:
        return by_ffmpeg(sound, rate, chance.choice([None, 100, 1000]))
    return by_libflac(sound, rate, chance.choice(["PCM_S8", "PCM_16", "PCM_24"]))


def is_vouched_for(data):
    """Whether `survey` describes the file. If it does, decoding must agree."""
    Path("audio").write_bytes(data)
    digest, info = survey("audio")
    assert digest == hashlib.sha256(data).hexdigest()
    assert info is None or info == inspect(AudioSource("audio"), digest)
    return info is not None


def frame_starts(data):
    with av.open(io.BytesIO(data)) as container:
        return [packet.pos for packet in container.demux() if packet.size]


@pytest.mark.parametrize("is_large", [False, True])
def test_a_good_file_needs_no_decoding(monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(inspecting, "SMALL_BYTES", 0)
        monkeypatch.setattr(flac, "_READ", 25_000)
    chance = random.Random(0)
    for data in (any_flac(chance) for _ in range(60)):
        assert is_vouched_for(data) or data.endswith(b"\0")
    assert is_vouched_for(wav := by_libflac(noise(chance, 1000), kind="WAV"))
    assert not is_vouched_for(wav[:-1])


def test_a_damaged_flac_is_left_to_the_decoder():
    chance = random.Random(1)
    for data in (any_flac(chance) for _ in range(30)):
        edges = [*frame_starts(data), len(data)]
        at = chance.randrange(len(edges) - 1)
        start, end, inside = edges[at], edges[at + 1], chance.randrange(edges[0], len(data))
        for damaged in [
            data[:start],
            data[:inside],
            data[: start + 3],
            data[:start].ljust(len(data), b"\0"),
            data[:start] + data[end:],
            data[:end] + data[start:],
            data[:inside] + bytes([data[inside] ^ 1 << chance.randrange(8)]) + data[inside + 1 :],
            data + data,
            data + bytes(10),
        ]:
            assert not is_vouched_for(damaged)


@pytest.mark.parametrize("encode", [by_libflac, by_ffmpeg])
def test_no_flipped_bit_in_the_metadata_misleads(encode):
    data = encode(noise(random.Random(2), 5000))
    for bit in range(8 * 90):
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        is_vouched_for(flipped)


def test_a_flac_with_a_picture_is_left_to_the_decoder():
    sound = noise(random.Random(3), 5000)
    assert is_vouched_for(by_ffmpeg(sound, title="tagged"))
    assert not is_vouched_for(by_ffmpeg(sound, METADATA_BLOCK_PICTURE="AAAA"))


@pytest.mark.parametrize(("path", "why"), [("none.flac", "no such file"), (".", "not a file")])
def test_what_cannot_be_read_is_explained(path, why):
    with pytest.raises(AudioError, match=why):
        survey(path)
