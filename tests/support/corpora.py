"""The public corpora in miniature, laid out as they unpack."""

import numpy as np

from tests.support.audio import write_audio


def decaying(seconds, rate=16_000):
    """A room's response with that RT60."""
    times = np.arange(round(min(seconds, 2) * rate)) / rate
    return np.random.default_rng(0).uniform(-0.5, 0.5, len(times)) * 10 ** (-3 * times / seconds)


def unpack_corpora(root):
    rng = np.random.default_rng(0)

    def add(name, samples, rate=16_000):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write_audio(root / name, np.atleast_2d(samples), rate, "pcm_s16le")

    for folder, rate, channels in (
        ("MS-SNSD/noise_test", 16_000, 1),
        ("ESC-50-master/audio", 44_100, 1),
        ("musan/noise/free-sound", 16_000, 1),
        ("musan/music/fma", 16_000, 1),
        ("musan/speech/librivox", 16_000, 1),
        ("wham_noise/tt", 16_000, 2),
    ):
        for name in ("a.wav", "b.WAV"):
            add(f"{folder}/{name}", rng.normal(0, 0.1, (channels, rate // 2)), rate)
        (root / folder / "LICENSE").write_text("words")
        (root / folder / "._a.wav").write_text("left by macOS")

    lines = []
    for number, seconds in enumerate((0.1, 0.5, 0.9, 1.3), 1):
        room = f"RIRS_NOISES/simulated_rirs/smallroom/Room00{number}"
        for place in (1, 2):
            add(f"{room}/Room00{number}-0000{place}.wav", decaying(seconds / 4))
        lines.append(f"small-Room00{number} 6 6 6 1 1 1 {0.161 / seconds}\n")
        add(f"RIRS_NOISES/real_rirs_isotropic_noises/air_type1_air_{number}.wav", decaying(seconds))
    (root / "RIRS_NOISES/simulated_rirs/smallroom/room_info").write_text("".join(lines))
