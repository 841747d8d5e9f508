"""Conditions that add a sound or a room, and where they find them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import signal, stats

from csbench.audio.convolve import convolve
from csbench.audio.reverberation import from_direct_sound, room_srmr, rt60, srmr
from csbench.conditions.pool import choose_pool
from csbench.conditions.render import render
from csbench.errors import InputError
from tests.support.audio import tone
from tests.support.conditions import RATE, SPEECH, checked, clip_at, recipe, rendered, saved, snr
from tests.support.corpora import decaying, unpack_corpora
from tests.support.paths import SHARED, needs_shared

NOISES = ["env_noise", "env_noise_esc50", "env_noise_musan", "env_noise_wham", "music", "crosstalk"]


def bursts(path, *spans, seconds=4, hertz=440):
    samples = tone(seconds, RATE, hertz=hertz)[0]
    times = np.arange(len(samples)) / RATE
    return saved(path, samples * sum((times >= start) & (times < end) for start, end in spans))


def names(made):
    return [Path(resource.source.path).name for resource in made.actions[-1].resources]


@pytest.mark.parametrize("key", ["gnoise", *NOISES, "background_voice"])
def test_noise_is_added_within_a_tenth_of_a_decibel(key):
    unpack_corpora(Path("corpora"))
    quiet = saved("quiet.flac", rendered("clean", SPEECH[0]).samples / 4)  # so none is turned down
    clean = rendered("clean", quiet).samples.astype(float)
    for severity, expected in enumerate((30, 20, 10, 0), 1):
        noise = rendered(f"{key}:{severity}", quiet, *SPEECH[1:], corpora="corpora").samples - clean
        assert 10 * np.log10((clean @ clean) / (noise @ noise)) == pytest.approx(expected, abs=0.1)


def test_a_mixture_that_is_too_loud_is_turned_down_whole():
    loud = saved("loud.flac", tone(4, RATE) * 2.4)
    assert snr(tone(4, RATE)[0], rendered("gnoise:4", loud).samples) == pytest.approx(0, abs=0.1)


def test_a_noise_is_resampled_looped_and_taken_from_its_first_channel():
    saved("hum.flac", [tone(0.5, 44_100, hertz=hertz)[0] for hertz in (1000, 3000)], 44_100)
    speech = bursts("speech.flac", (0, 1))
    late = rendered("hum:4", speech, noises={"hum": "hum.flac"}).samples[-RATE:]
    spectrum = abs(np.fft.rfft(late))
    assert spectrum.argmax() == 1000 and spectrum[3000] < spectrum[1000] / 1000


def test_a_silent_opening_is_passed_over_and_a_silent_file_is_named():
    bursts("late.flac", (3, 4), hertz=1000)
    speech = saved("speech.flac", tone(1, RATE))
    mixed = rendered("late:3", speech, noises={"late": "late.flac"}).samples
    assert snr(tone(1, RATE)[0], mixed) == pytest.approx(10, abs=0.1)
    saved("void.flac", np.zeros(RATE))
    with pytest.raises(InputError, match=r"void\.flac is silent"):
        rendered("void:3", speech, noises={"void": "void.flac"})


def test_a_noise_that_is_no_audio_or_changes_after_planning_is_named():
    Path("bad.wav").write_text("not audio")
    with pytest.raises(InputError, match=r"bad\.wav: it can't be decoded"):
        rendered("bad:1", SPEECH[0], noises={"bad": "bad.wav"})
    saved("hum.flac", tone(1, RATE))
    planned = recipe("hum:1", SPEECH[0], noises={"hum": "hum.flac"})
    saved("hum.flac", tone(2, RATE))
    with pytest.raises(InputError, match=r"hum\.flac changed"):
        render(planned)


def test_a_recipe_knows_its_noise_by_content_wherever_the_corpus_lies():
    unpack_corpora(Path("corpora"))
    first = recipe("music:2", SPEECH[0], corpora="corpora")
    shutil.move("corpora/musan", "elsewhere")
    moved = shutil.copy(SPEECH[0], "renamed.flac")
    for place in ("elsewhere", "elsewhere/music"):
        again = recipe("music:2", moved, folders={"music": place})
        assert again.hash == first.hash
    saved(again.actions[0].resources[0].source.path, tone(1, RATE))
    assert recipe("music:2", moved, folders={"music": "elsewhere"}).hash != first.hash


def test_labels_say_who_is_heard_and_follow_a_change_of_tempo():
    speech = bursts("speech.flac", (0, 2))
    bursts("others/voice.flac", (1, 3), hertz=700)

    def labels(spec):
        audio = rendered(spec, speech, folders={"crosstalk": "others"})
        return [(each.start_ms, each.end_ms, each.label) for each in audio.labels]

    kinds = ["primary", "mix", "secondary", "noise"]
    assert labels("crosstalk:1") == [(1000 * n, 1000 * (n + 1), k) for n, k in enumerate(kinds)]
    assert labels("crosstalk:4+crosstalk:4+gnoise:4") == labels("crosstalk:1")
    halved = [(500 * n, 500 * (n + 1), kind) for n, kind in enumerate(kinds)]
    assert labels("crosstalk:3+tempo_up:4") == halved
    assert labels("gnoise:1") == []


def speakers(count, first=0):
    return [
        clip_at(saved(f"{n}.flac", tone(0.2, RATE, hertz=200 + n)), f"text {n}", speaker=n % 3)
        for n in range(first, first + count)
    ]


def test_a_background_voice_is_another_speaker_with_other_words():
    clips = speakers(9)
    same_words = clip_at(saved("same.flac", tone(0.2, RATE)), "text 0", speaker=7)
    silent = clip_at(saved("silent.flac", np.zeros(99)), "", speaker=8)
    planned = (recipe("background_voice:1", *clips, same_words, silent, draw=n) for n in range(60))
    heard = {name for made in planned for name in names(made)}
    assert heard == {f"{n}.flac" for n in (1, 2, 4, 5, 7, 8)}
    with pytest.raises(InputError, match="two speakers"):
        recipe("background_voice:1", *clips[::3])


def test_with_its_pool_stored_a_dataset_can_grow_shrink_and_be_reordered():
    clips = speakers(9)
    pool = choose_pool(checked(clips))
    assert pool == choose_pool(checked(clips[::-1]))
    grown = [*speakers(5, first=9), *clips[::-1]]
    for clip in clips:
        before = recipe("background_voice:2", clip, *clips, pool=pool)
        assert recipe("background_voice:2", clip, *grown, pool=pool).hash == before.hash
        without = recipe("background_voice:2", clip, *clips[1:], pool=pool)
        assert (without.hash == before.hash) == ("0.flac" not in names(before))


@pytest.mark.parametrize(("severity", "seconds"), [(1, 0.27), (2, 0.58), (3, 0.99), (4, 1.33)])
def test_a_generated_room_rings_for_the_stated_time(severity, seconds):
    response = rendered(f"room:{severity}", saved("click.flac", [0.9])).samples.astype(float)
    frames = 10 * np.log10(np.square(response[320:3520]).reshape(10, -1).mean(axis=1))
    assert -60 / np.polyfit(np.arange(10) * 0.02, frames, 1)[0] == pytest.approx(seconds, rel=0.15)
    assert abs(response).argmax() == 0


def test_simulated_rooms_are_binned_by_sabines_formula():
    unpack_corpora(Path("corpora"))
    for severity in range(1, 5):
        made = (recipe(f"rir:{severity}", SPEECH[0], draw=n, corpora="corpora") for n in range(12))
        assert {name for each in made for name in names(each)} == {
            f"Room00{severity}-0000{n}.wav" for n in (1, 2)
        }


@pytest.mark.parametrize("key", ["rir", "real_rir"])
def test_any_folder_of_responses_is_binned_by_measuring_them(key):
    for seconds in (0.9, 0.15, 1.3, 0.45):
        saved(f"rooms/{seconds}.flac", decaying(seconds))
    saved("rooms/RVB2014_type1_noise_largeroom1_1.flac", decaying(1.3 if key == "rir" else 9))
    click = saved("click.flac", [0.9])
    rings = [
        rt60(rendered(f"{key}:{severity}", click, folders={key: "rooms"}).samples, RATE)
        for severity in range(1, 5)
    ]
    assert rings == sorted(rings) and rings[0] < 0.2 and 0.8 < rings[-1] < 1.5


def test_a_response_keeps_its_direct_sound_and_delays_nothing():
    clean = rendered("clean", SPEECH[0]).samples
    for name, lead in (("prompt", 0), ("late", 4000)):
        saved(f"{name}/room.flac", np.r_[np.zeros(lead), 0.9, decaying(0.3) / 20])
        heard = rendered("rir:1", SPEECH[0], folders={"rir": name}).samples
        assert 0 <= signal.correlate(heard, clean).argmax() - (len(clean) - 1) <= RATE // 1000


@needs_shared
def test_the_probe_ranks_rooms_as_real_speech_does():
    files = sorted((SHARED / "sounds" / "rir").iterdir())
    rooms = [rendered("clean", file).samples for file in files] + [*map(decaying, (0.1, 0.3, 0.8))]
    rooms = [from_direct_sound(room.astype(np.float32), RATE) for room in rooms]
    clips = sorted((SHARED / "librispeech" / "audio").iterdir())[::20]
    speech = [rendered("clean", clip).samples[: 4 * RATE] for clip in clips]
    by_speech = [np.mean([srmr(convolve(x, room), RATE) for x in speech]) for room in rooms]
    assert stats.pearsonr(by_speech, [room_srmr(room, RATE) for room in rooms])[0] > 0.9
