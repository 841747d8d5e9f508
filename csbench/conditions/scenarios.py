"""Speech Robust Bench's 114 scenarios (arXiv 2403.07937), and its filters for data sets."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from csbench.conditions.perturbations import SRB
from csbench.records import Clip, Record

# The paper's Table 3, by severity.
_DIFFICULTIES: dict[str, tuple[float | None, ...]] = {
    "gnoise": (52.4, 75.6, 90.5, 100.9),
    "env_noise": (50.5, 61.5, 76.0, 88.5),
    "env_noise_esc50": (26.1, 40.9, 57.5, 72.8),
    "env_noise_musan": (24.3, 42.3, 62.1, 75.4),
    "env_noise_wham": (22.4, 45.4, 73.2, 92.2),
    "music": (22.3, 43.1, 65.8, 78.9),
    "crosstalk": (22.3, 38.2, 52.3, 59.1),
    "rir": (50.3, 63.1, 68.3, 68.0),
    "real_rir": (38.7, 53.8, 68.9, 84.2),
    "echo": (54.1, 53.4, 52.8, 50.6),
    "bass": (18.3, 23.0, 35.0, 55.2),
    "treble": (11.6, 21.6, 40.5, 62.4),
    "phaser": (15.0, 32.3, 59.8, 79.5),
    "chorus": (39.1, 48.2, 54.4, 55.9),
    "tremolo": (16.8, 29.0, 59.0, 98.7),
    "tempo_up": (50.2, 57.1, 63.2, 69.7),
    "tempo_down": (48.7, 51.8, 54.5, 50.1),
    "speedup": (51.5, 58.7, 66.3, 72.9),
    "slowdown": (50.7, 57.0, 64.3, 72.7),
    "pitch_up": (58.0, 61.2, 64.3, 65.1),
    "pitch_down": (60.9, 67.3, 53.4, 83.3),
    "resample": (14.4, 27.3, 49.0, 63.3),
    "gain": (50.0, 68.9, 76.6, 80.7),
    "lowpass": (33.1, 37.1, 50.8, 78.0),
    "highpass": (40.2, 55.4, 67.5, 77.5),
    "voice_conversion_vctk": (49.6,),
    "pgd": (None, None, None, None),
    "universal_adv": (10.3, None, None, None),
    "accent": (31.6,),
    "itw_nf": (78.1,),
    "itw_ff": (100.1,),
    "itw_nf_ami": (35.8,),
    "itw_ff_ami": (83.9,),
}
_FAULTS = {
    "pitch_down:3": "the published 53.4 includes 16 PESQ scores of other audio; "
    "the neighbouring severities suggest about 75"
}
ATTACKS = ("pgd", "universal_adv")
ATTACK_SNRS = (40, 30, 20, 10)
DATA_SETS = {
    "accent": ("speech variation", "Common Voice 17, accented speakers"),
    "itw_nf": ("social NF", "CHiME-6, near microphones"),
    "itw_ff": ("social FF", "CHiME-6, far microphones"),
    "itw_nf_ami": ("social NF", "AMI, near microphones"),
    "itw_ff_ami": ("social FF", "AMI, far microphones"),
}
NOT_PERTURBATIONS = {
    **dict.fromkeys(ATTACKS, "an attack is made for one model, by `csbench attack`"),
    **dict.fromkeys(
        DATA_SETS,
        "a data set is run with --manifest and --scenario; the benchmark's are on Hugging Face, "
        "in mshah1/speech_robust_bench_public",
    ),
}
_LEAST_WORDS, _LEAST_MOS = 3, 3.4

Kind = Literal["perturbation", "attack", "dataset"]


class Scenario(Record, frozen=True):
    name: str
    """Spelt as a condition is."""
    key: str
    severity: int
    category: str
    kind: Kind
    difficulty: float | None
    """As published, if it was."""
    fault: str | None = None
    """What is wrong with the published difficulty."""


def _scenarios() -> Iterator[Scenario]:
    kinds: dict[str, tuple[str, Kind]] = {each.key: (each.category, "perturbation") for each in SRB}
    kinds |= dict.fromkeys(ATTACKS, ("adversarial", "attack"))
    kinds |= {key: (category, "dataset") for key, (category, _) in DATA_SETS.items()}
    for key, difficulties in _DIFFICULTIES.items():
        for severity, difficulty in enumerate(difficulties, 1):
            name = f"{key}:{severity}" if len(difficulties) > 1 else key
            yield Scenario(name, key, severity, *kinds[key], difficulty, _FAULTS.get(name))


SCENARIOS = {scenario.name: scenario for scenario in _scenarios()}


def social_clips(clips: Sequence[Clip]) -> list[Clip]:
    """Keep utterances of three words or more: the benchmark's filter for CHiME-6 and AMI."""
    return [c for c in clips if c.reference and len(c.reference.text.split()) >= _LEAST_WORDS]


def has_accent(clip: Clip) -> bool:
    """Whether a clip's `accents` or `accent` field names any but US English."""
    accent = clip.fields.get("accents") or clip.fields.get("accent") or ""
    return str(accent).strip().lower() not in ("", "us", "united states english")


def well_recorded(clips: Sequence[Clip], mos: Mapping[str, float]) -> list[Clip]:
    """Keep clips whose DNSMOS P.808 is high enough, as the benchmark does for Common Voice."""
    return [clip for clip in clips if mos[clip.id] >= _LEAST_MOS]
