"""Passing or failing a results folder, for a pipeline."""

from collections.abc import Sequence
from pathlib import Path

from csbench.api import AnyPath
from csbench.api.arguments import as_list
from csbench.api.config import load_config
from csbench.errors import InputError
from csbench.report.gate import (
    Gate,
    as_rate,
    check_comparable,
    no_worse,
    select,
    unfinished,
    within,
)
from csbench.report.load import load_analysis, stored_scoring
from csbench.storage.opening import open_results


def gate(
    results: AnyPath | None = None,
    *,
    max_wer: float | str | None = None,
    baseline: AnyPath | None = None,
    providers: str | Sequence[str] = (),
    conditions: str | Sequence[str] = (),
    baseline_provider: str | None = None,
    config: AnyPath | None = None,
) -> Gate:
    """Check WER against a limit, a baseline or both. The result is true if every check passed."""
    if max_wer is None and baseline is None:
        raise InputError("there is nothing to check: give --max-wer, --baseline or both")
    if baseline_provider and baseline is None:
        raise InputError("--baseline-provider needs --baseline")
    limit = None if max_wer is None else as_rate(max_wer)
    with open_results(load_config(config).path(results, "output"), write=False) as ours:
        now = load_analysis(ours, stored_scoring(ours))
        chosen = select(now, as_list(providers), as_list(conditions))
        stopped = {key: unfinished(now.rows[key]) for key in chosen}
        keys = [key for key, check in stopped.items() if check is None]
        checks = [check for check in stopped.values() if check]
        if limit is not None:
            checks += [within(now.rows[key], limit) for key in keys]
        if baseline is not None:
            with open_results(Path(baseline), write=False) as theirs:
                then = load_analysis(theirs, stored_scoring(theirs))
                check_comparable(ours, theirs, now, then)
            checks += no_worse(now, then, keys, baseline_provider)
    return Gate(checks)
