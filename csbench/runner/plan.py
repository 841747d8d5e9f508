"""Working out, for one provider, which trials are already paid for and which must be asked."""

import logging
import time
from collections.abc import Iterator, Sequence
from functools import cache as memoized

import msgspec

from csbench.conditions.condition import Condition
from csbench.conditions.planner import Planner
from csbench.conditions.recipe import Recipe
from csbench.providers.base import Provider
from csbench.providers.hints import Hints
from csbench.providers.polled import Polled
from csbench.records import (
    AudioInfo,
    AudioSource,
    Entry,
    Json,
    Price,
    Record,
    Response,
    Ticket,
    Trial,
)
from csbench.runner.render import Stimulus
from csbench.storage.cache import Cache, request_key
from csbench.storage.files import relative_path
from csbench.storage.results import Results
from csbench.storage.rows import StoredRendering
from csbench.storage.views import timestamp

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
    recipe: Recipe | None = None
    """How to make the audio again, if its file may be gone."""

    def response(self, raw: bytes, latency_ms: float | None) -> Response:
        return Response(raw, latency_ms and round(latency_ms, 2), time.time(), self.cost_usd)


class Refresh(Record, frozen=True):
    """Responses from before `since` no longer count in this results folder."""

    since: float = 0
    runs: int = 0
    """How many runs have worked on it so far, or 0 once it is finished."""


class Plan(msgspec.Struct):
    provider: Provider
    refresh: Refresh
    in_results: list[Job] = []
    in_cache: list[Job] = []
    to_ask: list[Job] = []
    unrendered: list[Entry] = []
    """Trials whose condition gave no audio to send."""
    tickets: dict[str, Ticket] = {}
    """By key, the jobs that an earlier run submitted: they are collected, not paid for again."""
    leftovers: list[Ticket] = []
    """What an earlier run had still to delete at the vendor."""

    def __len__(self) -> int:
        return len(self.in_results) + len(self.in_cache) + len(self.to_ask) + len(self.unrendered)

    @property
    def has_work(self) -> bool:
        return bool(self.to_ask or self.leftovers)


def make_plan(
    provider: Provider,
    stimuli: Sequence[Stimulus],
    results: Results | None,
    cache: Cache,
    *,
    refresh: bool,
) -> Plan:
    """Sort the trials into those that are paid for and the rest. It changes no results."""
    plan = Plan(provider, _refresh(results, provider, wanted=refresh))
    since, held = plan.refresh.since, set()

    def responses(results: Results) -> Iterator[tuple[str, Response]]:
        for _, key, response in results.responses(provider.name):
            if response.fetched_at >= since:
                held.add(key)
            yield key, response

    if results:  # a run may drop rows, and these may be the only copies
        cache.keep(provider.name, responses(results))
    plan.unrendered = [Entry(_trial(provider, s), s.problem) for s in stimuli if s.problem]
    for job in _jobs(provider, [each for each in stimuli if not each.problem]):
        paid = job.key in held or cache.response(job.key, since)
        (plan.in_cache if paid else plan.to_ask).append(job)
    if isinstance(provider, Polled):
        _add_tickets(plan, cache.tickets(provider.account), cache)
    return plan


def record_plan(plan: Plan, results: Results) -> None:
    """Record the provider and its trials, and set apart those that the results already answer."""
    provider, refresh = plan.provider, plan.refresh
    if results.set_provider(provider.info()):
        log.info("The settings of %s have changed, so its results start afresh.", provider.name)
    if refresh.runs > 1:
        log.info("Resuming the refresh of %s from %s.", provider.name, timestamp(refresh.since))
    set_refresh(results, provider, refresh)

    keys = {job.trial: job.key for job in (*plan.in_cache, *plan.to_ask)}
    standing, outdated = set(), []
    for trial, key, response in results.responses(provider.name):
        if response.fetched_at < refresh.since or keys.get(trial, key) != key:
            outdated.append(trial)
        else:
            standing.add(trial)
    results.reopen(outdated)
    results.plan(trial for trial in keys if trial not in standing)
    plan.in_results = [job for job in plan.in_cache if job.trial in standing]
    plan.in_cache = [job for job in plan.in_cache if job.trial not in standing]


def record_stimuli(
    results: Results, stimuli: Sequence[Stimulus], conditions: Sequence[Condition], planner: Planner
) -> None:
    """Record the conditions and what they gave, which all the providers share."""
    known = results.conditions()
    current = {s.cell: s.rendered for s in stimuli}
    changed = set()
    for each in conditions:
        info = planner.describe(each)
        if known.setdefault(each.name, info).version != info.version:
            known[each.name] = info
            changed.add(each.name)
    # What an earlier enhancer gave must not stand in for this one's failures, or beyond --limit.
    results.drop_renderings(
        cell
        for cell in results.renderings
        if (current[cell] is None if cell in current else cell[1] in changed)
    )
    results.set_setting("conditions", known)
    results.set_setting("voicePool", planner.pool)
    home = results.folder.resolve()
    results.set_renderings(
        StoredRendering(
            s.clip.id, s.condition, s.draw, relative_path(s.source.path, home), s.rendered
        )
        for s in stimuli
        if s.rendered
    )


def set_refresh(results: Results, provider: Provider, refresh: Refresh) -> None:
    results.set_setting(f"refresh:{provider.name}", refresh)


def _refresh(results: Results | None, provider: Provider, *, wanted: bool) -> Refresh:
    refresh = Refresh()
    if results and not results.has_changed(provider.info()):
        refresh = results.setting(f"refresh:{provider.name}", Refresh) or refresh
    if refresh.runs:
        return Refresh(refresh.since, refresh.runs + 1)
    return Refresh(time.time(), 1) if wanted else refresh


def _trial(provider: Provider, stimulus: Stimulus) -> Trial:
    return Trial(provider.name, stimulus.clip.id, stimulus.condition, stimulus.draw)


def _jobs(provider: Provider, stimuli: Sequence[Stimulus]) -> Iterator[Job]:
    @memoized
    def terms(hints: Hints) -> tuple[Json, Price | None]:
        request = provider.request(hints)
        return request, provider.price(request)

    for each in stimuli:
        info, (request, price) = each.audio, terms(provider.hints(each.clip))
        key = request_key(info.hash, provider.type, request)
        cost = None
        if price:
            cost = round(price.usd_per_hour * provider.billed_ms(info.duration_ms) / 3.6e6, 12)
        yield Job(_trial(provider, each), each.source, info, request, key, cost, each.recipe)


def _add_tickets(plan: Plan, tickets: Sequence[Ticket], cache: Cache) -> None:
    """A ticket for another request is left alone until it is answered: it may be another run's."""
    wanted = {job.key for job in plan.to_ask}
    for ticket in reversed(tickets):
        if cache.response(ticket.key, ticket.started_at):
            plan.leftovers.append(ticket)
        elif ticket.key in wanted:
            usable = ticket.job and ticket.started_at >= plan.refresh.since
            if not usable or plan.tickets.setdefault(ticket.key, ticket) is not ticket:
                plan.leftovers.append(ticket)
    plan.to_ask.sort(key=lambda job: job.key not in plan.tickets)
