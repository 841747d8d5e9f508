"""Handing an attack's outstanding work to worker processes."""

import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial

from filelock import FileLock, Timeout
from msgspec.structs import asdict

from csbench.attacks import jobs
from csbench.attacks.fit import Fitting, saved_fit
from csbench.attacks.jobs import Problems, Utterance, Work
from csbench.conditions.attacks import DESCRIPTION
from csbench.errors import CsbenchError, InputError
from csbench.executors import Crash, Needs, Pool, each_in_pool, ready
from csbench.files import pretty_json, storage_errors

log = logging.getLogger("csbench")

_SECONDS_BETWEEN_NOTICES = 10


async def run_pgd(
    work: Work,
    utterances: Sequence[Utterance],
    snrs: Sequence[int],
    pool: Pool,
    concurrency: int | None,
) -> Problems:
    """Attack each clip at each SNR, skipping what is stored. Return why any clip was left out.

    `concurrency` limits the copies of the model on each machine.
    """
    with _locked_folder(work):
        wanted = [(each, snr) for each in utterances for snr in snrs]
        to_do = [job for job in wanted if not work.folder.clip(job[1], job[0].audio.hash).exists()]
        if not to_do:
            return {}
        problems, advance = {}, _progress(work, len(wanted) - len(to_do), len(wanted))

        def keep(job: tuple[Utterance, int], problem: str | Crash | None) -> None:
            if problem:
                problems[job[0].id] = str(problem)
            advance()

        async with _model_pool(work, pool, min(concurrency or len(to_do), len(to_do))) as apart:
            await each_in_pool(apart, partial(_attack, work), to_do, keep)
        return problems


async def run_universal(work: Work, utterances: Sequence[Utterance], pool: Pool) -> Problems:
    """Fit one perturbation to all the clips, or resume that. Return why any clip was left out.

    Each step builds on the last, so a single process has all of its machine's cores.
    """
    with _locked_folder(work):
        if work.folder.universal.exists():
            return {}
        fit, total = saved_fit(work.folder), len(utterances) * (work.attack.epochs or 1)
        advance = _progress(work, fit.visits if fit else 0, total)
        async with _model_pool(work, pool, 1) as apart:
            fitting = Fitting(work, utterances, apart)
            fit = fit or await fitting.start()
            while fit.visits < total:
                fit = await fitting.visit(fit)
                advance()
        return fitting.problems


def _attack(work: Work, job: tuple[Utterance, int]) -> str | None:
    return jobs.attack_clip(work, *job)


@asynccontextmanager
async def _model_pool(work: Work, pool: Pool, most: int) -> AsyncIterator[Pool]:
    """Yield a pool that has loaded the model, and write the attack's description.

    The description turns the folder into a condition, so a model that fails to load leaves none.
    """
    target = work.target
    needs = Needs(most=most, device=target.device or "auto", prepare=partial(jobs.prepare, target))
    with pool.apart(needs) as apart:
        await ready(apart)
        jobs.save(work.folder.path / DESCRIPTION, pretty_json(work.attack))
        yield apart


@contextmanager
def _locked_folder(work: Work) -> Iterator[None]:
    """Lock the attack's folder, refuse one that holds another attack, and explain model errors."""
    path = work.folder.path
    with storage_errors(str(path)):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(path / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"another csbench attack is working in {path}") from None
    with lock:
        held = work.folder.attack()
        if held and held != work.attack and work.folder.has_output():
            changed = [k for k, value in asdict(held).items() if value != getattr(work.attack, k)]
            raise InputError(
                f"{path} holds an attack that differs in: {', '.join(changed).replace('_', ' ')}. "
                "Give this one a name of its own with --name, or delete that folder"
            )
        try:
            yield
        except Crash as crash:
            raise InputError(f"{work.attack.model} can't be loaded: {crash}") from None
        except CsbenchError:
            raise
        except Exception as error:
            raise InputError(f"{work.attack.model} raised {error!r}") from error


def _progress(work: Work, done: int, total: int) -> Callable[[], None]:
    """Return a function to call after each step, which now and then logs the time left."""
    name, already = work.folder.path.name, done
    started = shown = time.monotonic()
    log.info("%s: done %d/%d.", name, done, total)

    def advance() -> None:
        nonlocal done, shown
        done, now = done + 1, time.monotonic()
        if now - shown >= _SECONDS_BETWEEN_NOTICES and done < total:
            shown, left = now, (now - started) / (done - already) * (total - done)
            log.info("%s: done %d/%d, left %d:%02d.", name, done, total, *divmod(left, 60))

    return advance
