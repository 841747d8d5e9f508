"""Working out, for one provider, which trials are already paid for and which must be asked."""

import logging
import time
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cache as memoized
from itertools import count, repeat

from anyio.lowlevel import checkpoint

from csbench.providers.base import Provider
from csbench.providers.hints import Hints
from csbench.providers.polled import Polled
from csbench.records import AudioInfo, AudioSource, Json, Price, Record, Response, Ticket, Trial
from csbench.runner.progress import Tally
from csbench.runner.stimuli import Stimuli, Stimulus
from csbench.storage.cache import Cache, request_key
from csbench.storage.packed import in_parts
from csbench.storage.results import Results
from csbench.storage.rows import Answer
from csbench.storage.views import has_view, timestamp
from csbench.version import code_version

log = logging.getLogger("csbench")


class Job(Record, frozen=True):
    """A trial, with all that is needed to answer it."""

    trial: Trial
    source: AudioSource
    audio: AudioInfo
    request: Json
    key: str
    cost_usd: float | None
    """What one answer costs. None is unknown."""

    def response(self, raw: bytes, latency_ms: float | None) -> Response:
        return Response(raw, latency_ms and round(latency_ms, 2), time.time(), self.cost_usd)


class Refresh(Record, frozen=True):
    """Responses from before `since` no longer count in this results folder."""

    since: float = 0
    runs: int = 0
    """How many runs have worked on it so far, or 0 once it is finished."""


class Plan:
    """One provider's trials, as positions among the stimuli. A job is made when it is needed."""

    def __init__(self, provider: Provider, stimuli: Stimuli, refresh: Refresh) -> None:
        self.provider = provider
        self.stimuli = stimuli
        self.refresh = refresh
        self.tally = Tally(provider.name)
        self.to_ask = array("L")
        self.in_cache = array("L")
        self.in_results = array("L")
        """Those with a response that has to be parsed, priced, scored or shown again."""
        self.unrendered = array("L")
        """Those that have no audio to send."""
        self.tickets: dict[str, Ticket] = {}
        """By key, the jobs that an earlier run submitted: they are collected, not repeated."""
        self.leftovers: list[Ticket] = []
        """What an earlier run had still to delete at the vendor."""
        self._parses_all = False
        self._terms = memoized(self._request_and_price)

    @property
    def has_work(self) -> bool:
        return bool(self.to_ask or self.leftovers)

    def jobs(self, positions: Iterable[int]) -> Iterator[Job]:
        return map(self._job, self.stimuli.take(positions))

    def trial(self, stimulus: Stimulus) -> Trial:
        return Trial(self.provider.name, stimulus.clip.id, stimulus.condition, stimulus.draw)

    def price_of(self, job: Job, paid_usd: float | None) -> float | None:
        """A response keeps its price, unless that was unknown or the config now overrides it."""
        is_kept = paid_usd is not None and self.provider.settings.price_per_hour is None
        return paid_usd if is_kept else job.cost_usd

    async def sort(self, results: Results | None, cache: Cache) -> None:
        """Tell the trials that are paid for from the rest. It changes no results."""
        provider, since = self.provider, self.refresh.since
        # A run may drop rows, and these may be the only copies.
        for responses in in_parts(results.responses(provider.name) if results else (), 256):
            cache.keep(provider.name, responses)
            await checkpoint()
        tickets = cache.tickets(provider.account) if isinstance(provider, Polled) else []
        submitted, wanted, first = {ticket.key for ticket in tickets}, set(), array("L")
        for stimuli in in_parts(self.stimuli):
            jobs = list(map(self._job, stimuli))
            answers = results.answers([job.trial for job in jobs]) if results else repeat(None)
            positions = count(self.tally.total)
            for position, stimulus, job, answer in zip(positions, stimuli, jobs, answers):  # noqa: B905
                if stimulus.problem:
                    self.unrendered.append(position)
                elif self._stands(answer, job) or cache.response(job.key, since):
                    self.in_cache.append(position)
                elif job.key in submitted:
                    wanted.add(job.key)
                    first.append(position)
                else:
                    self.to_ask.append(position)
            self.tally.total += len(stimuli)
            await checkpoint()
        self.to_ask = first + self.to_ask
        self.tally.to_ask = len(self.to_ask)
        self._sort_tickets(tickets, wanted, cache)

    def record(self, results: Results) -> None:
        """Record the provider and its trials, and set apart those that the results answer."""
        name, refresh = self.provider.name, self.refresh
        if results.set_provider(self.provider.info()):
            log.info("The settings of %s have changed, so its results start afresh.", name)
        if refresh.runs > 1:
            log.info("Resuming the refresh of %s from %s.", name, timestamp(refresh.since))
        results.set_setting(f"refresh:{name}", refresh)
        if refresh.since:
            results.reopen(results.answered_before(name, refresh.since))

        is_parsed = results.setting(f"parsedBy:{name}", str) == self._parser != ""
        paid, self.in_cache = self.in_cache, array("L")
        results.plan(map(self.trial, self.stimuli.take(self.unrendered)))
        for positions in in_parts(self.to_ask):
            self._answers(results, positions)
        for positions in in_parts(paid):
            answers = self._answers(results, positions)
            for position, (job, answer) in zip(positions, answers, strict=True):
                if answer is None:
                    self.in_cache.append(position)
                elif not (is_parsed and self._settle(job, answer, results)):
                    self.in_results.append(position)
        held = 0 if is_parsed else results.count_responses(name)
        self._parses_all = is_parsed or held == len(self.in_results)
        results.set_setting(f"parsedBy:{name}", "" if held else self._parser)

    def finish(self, results: Results) -> None:
        """Record what a run that came to its end has seen to."""
        name, refresh, tally = self.provider.name, self.refresh, self.tally
        if self._parses_all and self.in_results:
            results.set_setting(f"parsedBy:{name}", self._parser)
        # Passing faults keep a refresh open for one more run, so that mending them costs only them.
        if refresh.runs and not tally.pending and (refresh.runs > 1 or not tally.worth_retrying):
            results.set_setting(f"refresh:{name}", Refresh(refresh.since))

    @property
    def _parser(self) -> str:
        """What tells a mended parser from the last. Nothing does for a plugin's."""
        is_ours = getattr(self.provider.parse, "__module__", "").startswith("csbench.")
        return code_version() if is_ours else ""

    def _answers(self, results: Results, positions: list[int]) -> list[tuple[Job, Answer | None]]:
        """Each job with the answer that stands for it. One that has none is made pending."""
        jobs = list(self.jobs(positions))
        pairs = list(zip(jobs, results.answers([job.trial for job in jobs]), strict=True))
        results.reopen([job.trial for job, held in pairs if held and not self._stands(held, job)])
        results.plan(job.trial for job, held in pairs if not held)
        return [(job, held if self._stands(held, job) else None) for job, held in pairs]

    def _stands(self, answer: Answer | None, job: Job) -> bool:
        if answer is None:
            return False
        return answer.request_key == job.key and answer.fetched_at >= self.refresh.since

    def _settle(self, job: Job, answer: Answer, results: Results) -> bool:
        """Count an answer as done, if it is."""
        if not answer.is_scored or self.price_of(job, answer.cost_usd) != answer.cost_usd:
            return False
        if (folder := results.view_folder(job.trial)) and not has_view(folder):
            return False
        self.tally.add_done(answer.errors, answer.words, cached=True)
        return True

    def _job(self, stimulus: Stimulus) -> Job:
        provider, audio = self.provider, stimulus.audio
        request, price = self._terms(provider.hints(Hints.of(stimulus.clip)))
        key = request_key(audio.hash, provider.type, request)
        cost = None
        if price:
            cost = round(price.usd_per_hour * provider.billed_ms(audio.duration_ms) / 3.6e6, 12)
        return Job(self.trial(stimulus), stimulus.source, audio, request, key, cost)

    def _request_and_price(self, hints: Hints) -> tuple[Json, Price | None]:
        request = self.provider.request(hints)
        return request, self.provider.price(request)

    def _sort_tickets(self, tickets: Sequence[Ticket], wanted: set[str], cache: Cache) -> None:
        """One for another request is left alone until it is answered: it may be another run's."""
        for ticket in reversed(tickets):
            if cache.response(ticket.key, ticket.started_at):
                self.leftovers.append(ticket)
            elif ticket.key in wanted:
                usable = ticket.job and ticket.started_at >= self.refresh.since
                if not usable or self.tickets.setdefault(ticket.key, ticket) is not ticket:
                    self.leftovers.append(ticket)


async def make_plan(
    provider: Provider, stimuli: Stimuli, results: Results | None, cache: Cache, *, refresh: bool
) -> Plan:
    plan = Plan(provider, stimuli, _refresh(results, provider, wanted=refresh))
    await plan.sort(results, cache)
    return plan


def _refresh(results: Results | None, provider: Provider, *, wanted: bool) -> Refresh:
    refresh = Refresh()
    if results and not results.has_changed(provider.info()):
        refresh = results.setting(f"refresh:{provider.name}", Refresh) or refresh
    if refresh.runs:
        return Refresh(refresh.since, refresh.runs + 1)
    return Refresh(time.time(), 1) if wanted else refresh
