"""Working out, for one provider, which trials are already paid for and which must be asked."""

import logging
import time
from collections.abc import Mapping, Sequence
from functools import cache as memoized

import msgspec

from csbench.providers.base import Provider
from csbench.records import AudioInfo, AudioSource, Clip, Json, Record, Trial
from csbench.storage.cache import Cache, request_key
from csbench.storage.results import Results
from csbench.storage.views import timestamp

log = logging.getLogger("csbench")


class Job(Record, frozen=True):
    """A trial, with all that is needed to answer it."""

    trial: Trial
    source: AudioSource
    audio: AudioInfo
    request: Json
    key: str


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

    def __len__(self) -> int:
        return len(self.in_results) + len(self.in_cache) + len(self.to_ask)


def make_plan(
    provider: Provider,
    clips: Sequence[Clip],
    audio: Mapping[str, AudioInfo],
    results: Results,
    cache: Cache,
    *,
    refresh: bool,
) -> Plan:
    """Record the provider and its trials in the results, and sort the trials by their source."""
    if results.set_provider(provider.info()):
        log.info("The settings of %s have changed, so its results start afresh.", provider.name)
        set_refresh(results, provider, Refresh())
    plan = Plan(provider, _refresh(results, provider, wanted=refresh))

    request_for = memoized(provider.request)
    jobs = {}
    for clip in clips:
        trial, info = Trial(provider.name, clip.id), audio[clip.id]
        request = request_for(provider.hints(clip))
        key = request_key(info.hash, provider.type, request)
        jobs[trial] = Job(trial, clip.source, info, request, key)

    standing, outdated = set(), []
    for trial, key, response in results.responses(provider.name):
        if response.fetched_at < plan.refresh.since or (trial in jobs and jobs[trial].key != key):
            outdated.append(trial)
        else:
            standing.add(trial)
    results.reopen(outdated)
    results.plan(trial for trial in jobs if trial not in standing)

    for trial, job in jobs.items():
        if trial in standing:
            plan.in_results.append(job)
        elif cache.response(job.key, plan.refresh.since):
            plan.in_cache.append(job)
        else:
            plan.to_ask.append(job)
    return plan


def set_refresh(results: Results, provider: Provider, refresh: Refresh) -> None:
    results.set_setting(f"refresh:{provider.name}", refresh)


def _refresh(results: Results, provider: Provider, *, wanted: bool) -> Refresh:
    refresh = results.setting(f"refresh:{provider.name}", Refresh) or Refresh()
    if refresh.runs:
        log.info("Resuming the refresh of %s from %s.", provider.name, timestamp(refresh.since))
    elif not wanted:
        return refresh
    refresh = Refresh(refresh.since if refresh.runs else time.time(), refresh.runs + 1)
    set_refresh(results, provider, refresh)
    return refresh
