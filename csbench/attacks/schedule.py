"""Handing an attack's outstanding work to worker processes."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from filelock import FileLock, Timeout
from msgspec.structs import asdict, replace

from csbench.attacks import jobs
from csbench.attacks.jobs import Utterance, Work
from csbench.conditions.attacks import DESCRIPTION
from csbench.errors import CsbenchError, InputError
from csbench.storage.files import pretty_json, storage_errors, write_file
from csbench.workers import cores, in_pool, process_pool

log = logging.getLogger("csbench")

Problems = dict[str, str]
"""Why each clip was left out, by id."""
_SECONDS_BETWEEN_NOTICES = 10


async def run_pgd(
    work: Work, utterances: Sequence[Utterance], snrs: Sequence[int], concurrency: int
) -> Problems:
    with _claimed(work):
        wanted = [(each, snr) for each in utterances for snr in snrs]
        to_do = [job for job in wanted if not work.folder.clip(job[1], job[0].audio.hash).exists()]
        if not to_do:
            return {}
        workers, waiting = min(concurrency, cores(), len(to_do)), iter(to_do)
        work, problems = _with_threads(work, cores() // workers), {}
        advance = _progress(work, len(wanted) - len(to_do), len(wanted))

        with process_pool(1) as first:
            most = await in_pool(first, jobs.try_out, work.target)
            workers = min(workers, most or workers)
            _describe(work)
            with process_pool(max(workers - 1, 1)) as others:

                async def keep_busy(number: int) -> None:
                    for utterance, snr in waiting:
                        pool = others if number else first
                        if problem := await in_pool(pool, jobs.attack_clip, work, utterance, snr):
                            problems[utterance.id] = problem
                        advance()

                await asyncio.gather(*map(keep_busy, range(workers)))
        return problems


async def run_universal(work: Work, utterances: Sequence[Utterance]) -> Problems:
    """Each step builds on the last, so one worker has all the cores."""
    with _claimed(work):
        if work.folder.universal.exists():
            return {}
        done, total = jobs.visits_made(work.folder), len(utterances) * (work.attack.epochs or 1)
        work, problems, advance = _with_threads(work, cores()), {}, _progress(work, done, total)
        with process_pool(1) as pool:
            await in_pool(pool, jobs.try_out, work.target)
            _describe(work)
            for visit in range(done, total):
                if problem := await in_pool(pool, jobs.visit, work, utterances):
                    problems[utterances[visit % len(utterances)].id] = problem
                advance()
        return problems


@contextmanager
def _claimed(work: Work) -> Iterator[None]:
    """Hold the attack's folder, unless it has other work in it, and explain a model's errors."""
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
        except CsbenchError:
            raise
        except BrokenExecutor:
            raise InputError(
                "the model crashed, or ran out of memory. Try --concurrency 1"
            ) from None
        except (Exception, SystemExit) as error:
            raise InputError(f"{work.attack.model} raised {error!r}") from error


def _describe(work: Work) -> None:
    """This makes it a condition, so it waits until the model has loaded."""
    with storage_errors(str(work.folder.path)):
        write_file(work.folder.path / DESCRIPTION, pretty_json(work.attack))


def _with_threads(work: Work, threads: int) -> Work:
    return replace(work, target=replace(work.target, threads=threads))


def _progress(work: Work, done: int, total: int) -> Callable[[], None]:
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
