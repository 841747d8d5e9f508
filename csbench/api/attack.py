"""Attacking a model, so that the audio can be run as a condition."""

import logging
import re
from pathlib import Path

from csbench.api import AnyPath
from csbench.api.arguments import Columns, check_counts, make_catalog, read_options
from csbench.api.config import load_config
from csbench.attacks.jobs import VERSION, Utterance, Work
from csbench.attacks.schedule import run_pgd, run_universal
from csbench.attacks.target import find_target
from csbench.conditions.attacks import Attack, AttackFolder, Method
from csbench.conditions.recipe import Resource, digest
from csbench.conditions.scenarios import ATTACK_SNRS
from csbench.errors import DatasetError, InputError, first_few
from csbench.executors.cluster import open_pool
from csbench.formats.datasets.read import read_dataset
from csbench.records import Clip, Record
from csbench.runner.check import checked_clips
from csbench.storage.cache import Cache

log = logging.getLogger("csbench")

_METHODS: dict[str, Method] = {
    "pgd": "pgd",
    "universal": "universal_adv",
    "universal_adv": "universal_adv",
}


class Attacked(Record, frozen=True):
    condition: str
    """The SPEC for `run` or `perturb`."""
    folder: Path
    left_out: tuple[str, ...]
    """The ids of clips that the model's loss could not be taken on."""


async def attack(
    spec: str,
    model: AnyPath,
    manifest: AnyPath | None = None,
    *,
    ground_truth: AnyPath | None = None,
    columns: Columns | None = None,
    name: str | None = None,
    steps: int | None = None,
    epochs: int | None = None,
    period_ms: int | None = None,
    concurrency: int | None = None,
    device: str | None = None,
    cache: AnyPath | None = None,
    cluster: str | None = None,
    config: AnyPath | None = None,
    limit: int | None = None,
) -> Attacked:
    """Make audio that fools a model, and return the condition that runs it on any provider.

    Cancelling it loses only the clips in hand: calling it again resumes.

    Args:
        spec: `pgd`, which attacks each clip; one severity, such as `pgd:2`; or `universal`, which
            fits one noise to these clips.
        model: A Hugging Face repository, a folder, or a Python file that defines `loss`.
        manifest: The dataset. By default, the config's, or else `data/manifest.json`.
        ground_truth: References that outrank the dataset's.
        columns: The header of each field's column, such as `{"audio": "Recording"}`.
        name: What ends the condition's name. By default, the model's.
        steps: For each clip. By default, 100 for `pgd` and 20 for `universal`.
        epochs: For `universal`, the passes over the clips. By default, 10.
        period_ms: For `universal`, when the noise repeats. By default, 18,000.
        concurrency: For `pgd`, the clips at once on a machine. By default, one a core.
        device: Such as `cpu` or `cuda:1`. By default, any GPU.
        cache: The folder that keeps the attack.
        cluster: The address of a Dask scheduler, whose workers do the work.
        config: The settings file.
        limit: Use only the first so many clips.

    >>> import asyncio, csbench
    >>> csbench.init(".")
    >>> _ = Path("energy.py").write_text("def loss(samples, text): return (samples**2).sum()")
    >>> asyncio.run(csbench.attack("pgd:1", "energy.py", steps=1, limit=1)).condition
    'pgd-energy:1'
    """
    check_counts(
        steps=steps, concurrency=concurrency, limit=limit, epochs=epochs, period_ms=period_ms
    )
    method, severity = _read_spec(spec)
    if method == "pgd" and (epochs or period_ms):
        raise InputError("epochs and a period are for the universal attack; pgd takes steps")
    settings = load_config(config)
    catalog = make_catalog(settings, cache)
    key = f"{method}-{_label(name, str(model))}"
    problems: list[str] = []
    references = settings.optional_path(ground_truth, "ground_truth")
    options = read_options(settings, columns)
    clips = read_dataset(settings.path(manifest, "manifest"), references, problems, options)[:limit]
    # A cache that is named here gets the attack, even if another place has one of that name.
    folder = AttackFolder((catalog.attacks.homes[0] if cache else catalog.attacks) / key)
    async with open_pool(settings.cluster(cluster)) as pool:
        with Cache(settings.path(cache, "cache")) as opened:
            clips = await checked_clips(clips, opened, pool, problems)
        if problems:
            raise DatasetError(problems)
        left_out = {c.id: c.audio.problem.message for c in clips if c.audio.problem}
        usable = (clip for clip in clips if clip.id not in left_out)
        utterances = list({c.audio.hash: _utterance(c) for c in usable}.values())
        target = find_target(str(model), device)
        made = method, target.name, target.revision, VERSION, catalog.settings.seed
        if method == "pgd":
            snrs = ATTACK_SNRS[severity - 1 : severity] if severity else ATTACK_SNRS
            work = Work(target, Attack(*made, steps or 100), folder)
            left_out |= await run_pgd(work, utterances, snrs, pool, concurrency)
        else:
            # This shuffles them, in a way that neither the manifest's order nor its ids change.
            utterances.sort(key=lambda each: each.audio.hash)
            fitted_on = digest([(each.audio.hash, each.text, each.language) for each in utterances])
            fit = steps or 20, epochs or 10, fitted_on, period_ms or 18_000
            work = Work(target, Attack(*made, *fit), folder)
            left_out |= await run_universal(work, utterances, pool)
    for reason in dict.fromkeys(left_out.values()):
        ids = (clip_id for clip_id, its in left_out.items() if its == reason)
        log.warning("Left out %s: %s.", first_few(ids), reason)
    return Attacked(f"{key}:{severity}" if severity else key, folder.path, tuple(left_out))


def _read_spec(spec: str) -> tuple[Method, int | None]:
    method, colon, severity = map(str.strip, spec.lower().partition(":"))
    if method not in _METHODS or (colon and severity not in ("1", "2", "3", "4")):
        raise InputError(
            f"there is no attack {spec!r}: choose pgd or universal, or one severity, "
            "from pgd:1 (40 dB SNR) to pgd:4 (10 dB)"
        )
    return _METHODS[method], int(severity) if colon else None


def _label(name: str | None, model: str) -> str:
    if name is None:
        own = Path(model).resolve().name.lower().removesuffix(".py")
        return re.sub(r"[^\w-]+", "-", own)
    if not re.fullmatch(r"[\w-]{1,80}", name):
        raise InputError(f"name the attack with letters, digits, _ and - only, not {name!r}")
    return name.lower()


def _utterance(clip: Clip) -> Utterance:
    text = clip.reference.text if clip.reference and not clip.reference.is_wordless else None
    language = clip.languages[0] if len(clip.languages) == 1 else None
    return Utterance(clip.id, Resource(clip.source, clip.audio.hash), text, language)
