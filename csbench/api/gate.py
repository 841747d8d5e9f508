"""Passing or failing a results folder, for a pipeline."""

from collections.abc import Sequence
from pathlib import Path

from csbench.analysis.summarize import stored_scoring
from csbench.api import AnyPath
from csbench.api.arguments import as_list
from csbench.api.config import load_config
from csbench.errors import InputError
from csbench.report import gate as checking
from csbench.report.gate import Folder, Gate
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
    """Check a results folder's WER against a limit, a baseline or both.

    The result is true if every check passed. What can't be shown to pass, fails.

    Args:
        results: The folder. By default, the config's `output`, or else `results`.
        max_wer: Fail above this rate, given as `0.12` or `"12%"`.
        baseline: Another results folder. Fail a WER that is higher than there beyond chance.
        providers: Check only these.
        conditions: Check only these.
        baseline_provider: The baseline's provider to compare with, in place of each one's namesake.
        config: The settings file.

    >>> import csbench
    >>> _ = csbench.compare({"a": "one two"}, {"a": "one"}, output="results")
    >>> outcome = csbench.gate("results", max_wer="40%")
    >>> bool(outcome), outcome.checks[0].reason
    (False, 'WER 50.0% (1 in 2 words) is over 40%')
    """
    if max_wer is None and baseline is None:
        raise InputError("there is nothing to check: give --max-wer, --baseline or both")
    if baseline_provider and baseline is None:
        raise InputError("--baseline-provider needs --baseline")
    limit = None if max_wer is None else checking.as_rate(max_wer)
    narrowed = as_list(providers), as_list(conditions)
    with open_results(load_config(config).path(results, "output"), write=False) as ours:
        now = Folder.of(ours, stored_scoring(ours))
        stopped = {
            k: checking.unfinished(now.systems[k]) for k in checking.select(now.systems, *narrowed)
        }
        keys = [key for key, check in stopped.items() if check is None]
        checks = [check for check in stopped.values() if check]
        if limit is not None:
            checks += [checking.within(now.systems[key], limit) for key in keys]
        if baseline is not None:
            with open_results(Path(baseline), write=False) as theirs:
                then = Folder.of(theirs, stored_scoring(theirs))
                checking.check_comparable(now, then)
            other = checking.partner(now, then, baseline_provider)
            checks += checking.no_worse(now, then, keys, other)
            checks += checking.missing(now, then, *narrowed, other)
    return Gate(checks)
