"""The folder in which `csbench attack` leaves its audio, and the conditions that read it."""

from pathlib import Path
from typing import Literal

import msgspec

from csbench.conditions.condition import Perturbation
from csbench.conditions.scenarios import ATTACK_SNRS
from csbench.errors import InputError
from csbench.records import Record

Method = Literal["pgd", "universal_adv"]
DESCRIPTION = "attack.json"


class Attack(Record, frozen=True):
    """All that decides an attack's audio, besides the clip and the severity."""

    method: Method
    model: str
    revision: str
    version: int
    seed: int
    steps: int
    epochs: int | None = None
    fitted_on: str | None = None
    """A digest of the audio and text that a universal attack learnt from."""
    period_ms: int = 18_000
    """A universal attack repeats after this long."""


class AttackFolder(Record, frozen=True):
    """One method's audio for one model, named as its condition is. No file in it is replaced."""

    path: Path

    @property
    def universal(self) -> Path:
        return self.path / "perturbation.flac"

    @property
    def fitting(self) -> Path:
        """The checkpoint of an unfinished universal attack."""
        return self.path / "fitting.msgpack"

    def clip(self, snr: int, audio_hash: str) -> Path:
        return self.path / f"{snr}dB" / f"{audio_hash}.flac"

    def has_output(self) -> bool:
        return any(self.path.rglob("*.flac")) or self.fitting.exists()

    def attack(self) -> Attack | None:
        file = self.path / DESCRIPTION
        try:
            return msgspec.json.decode(file.read_bytes(), type=Attack) if file.exists() else None
        except (OSError, msgspec.DecodeError) as error:
            raise InputError(f"{file} can't be read ({error}). Delete its folder") from None


class AttackHomes(Record, frozen=True):
    """The folders that may hold attacks. The first takes new ones, and outranks the rest."""

    homes: tuple[Path, ...]

    def __truediv__(self, name: str) -> Path:
        places = [home / name for home in self.homes]
        return next((each for each in places if (each / DESCRIPTION).exists()), places[0])

    def names(self) -> list[str]:
        found = (file for home in self.homes for file in home.glob(f"*/{DESCRIPTION}"))
        return sorted({file.parent.name for file in found})


def stored_attacks(homes: AttackHomes) -> list[Perturbation]:
    """Return a perturbation for each stored attack that has audio to give."""
    found = []
    for folder in (AttackFolder(homes / name) for name in homes.names()):
        attack = folder.attack()
        if attack and (attack.method == "pgd" or folder.universal.exists()):
            found.append(
                Perturbation(
                    folder.path.name,
                    "adversarial",
                    f"attacks:{attack.method}",
                    f"an attack on {attack.model}",
                    ATTACK_SNRS,
                    "dB SNR",
                    needs="attacked clip" if attack.method == "pgd" else "universal attack",
                )
            )
    return found
