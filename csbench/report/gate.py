"""Whether results are good enough to ship. What can't be shown to pass, fails."""

from collections.abc import Iterator, Sequence

import msgspec

from csbench.analysis.statistics import MIN_CLUSTERS
from csbench.analysis.summary import Comparison, System
from csbench.analysis.systems import Systems, compare, corrected, pool_systems
from csbench.analysis.table import Key
from csbench.analysis.table import Table as TrialTable
from csbench.errors import InputError, counted, first_few
from csbench.files import timestamp
from csbench.records import Record
from csbench.report.tables import Table, coverage, difference, label, percent
from csbench.scoring.scores import WER
from csbench.scoring.settings import ScoringSettings
from csbench.storage.results import Results

_NARROW = "choose with --provider, --condition or --baseline-provider"


class Folder(msgspec.Struct, frozen=True):
    """One side of a gate."""

    results: Results
    settings: ScoringSettings
    table: TrialTable
    systems: Systems

    @classmethod
    def of(cls, results: Results, settings: ScoringSettings) -> "Folder":
        table = TrialTable(results, settings)
        return cls(results, settings, table, pool_systems(table).get("", {}))


class Check(Record, frozen=True):
    provider: str
    condition: str
    passed: bool
    reason: str


class Gate(Record, frozen=True):
    checks: list[Check]

    def __bool__(self) -> bool:
        return self.passed

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def table(self) -> Table:
        rows = [
            ["pass" if c.passed else "FAIL", label((c.provider, c.condition)), c.reason]
            for c in self.checks
        ]
        return Table(["Result", "Provider", "Why"], rows, 3)


def as_rate(limit: float | str) -> float:
    """`0.12` or `12%`. A bare `12` would let everything through, so it is refused."""
    text = str(limit).strip()
    try:
        rate = float(text.removesuffix("%"))
    except ValueError:
        rate = -1
    if not 0 <= rate <= (1e6 if text.endswith("%") else 1):
        raise InputError(f"{text!r} is no WER: give a fraction such as 0.12, or 12%")
    return round(rate / 100, 12) if text.endswith("%") else rate


def select(systems: Systems, providers: Sequence[str], conditions: Sequence[str]) -> list[Key]:
    """Return the systems of these providers and conditions. An empty list stands for all."""
    keys = list(systems)
    for at, (noun, wanted) in enumerate([("provider", providers), ("condition", conditions)]):
        held = dict.fromkeys(key[at] for key in keys)
        if not held:
            raise InputError("these results hold no trials")
        if unknown := [name for name in wanted if name not in held]:
            raise InputError(f"there is no {noun} {unknown[0]!r} here, only {first_few(held)}")
        keys = [key for key in keys if not wanted or key[at] in wanted]
    return keys


def unfinished(system: System) -> Check | None:
    """Return a failed check if the system has no WER on the whole dataset."""
    if system.pending:
        return Check(*system.key, False, f"incomplete: {counted(system.pending, 'trial')} pending")
    if system.untried:
        return Check(*system.key, False, f"partial: {coverage(system)}; run it with no --limit")
    if not (system.wer and system.wer.rate is not None):
        why = "no reference has any words" if system.answered else "the provider answered nothing"
        return Check(*system.key, False, f"no WER: {why}")
    return None


def within(system: System, limit: float) -> Check:
    wer = system.wer
    assert wer and wer.rate is not None
    passed = wer.rate <= limit
    counts = f"{wer.errors:,} in {counted(wer.reference_length, 'word')}"
    counts = ", from ".join(filter(None, [counts, coverage(system)]))
    side = "within" if passed else "over"
    return Check(*system.key, passed, f"WER {percent(wer)} ({counts}) is {side} {100 * limit:g}%")


def check_comparable(now: Folder, then: Folder) -> None:
    """Raise unless both are normalised alike, and share clips with the same references."""
    a, b = (each.settings.signature.partition("|")[0] for each in (now, then))
    if a != b:
        raise InputError(
            f"the baseline is normalised differently ({b}, not {a}): "
            "run `csbench score` on both, with the same --normalizer"
        )
    said = "SELECT json_extract(reference, '$.text'), id FROM clips"
    shared, changed = 0, []
    for text, clip_id in now.results.db.execute(said):
        if theirs := then.results.db.execute(f"{said} WHERE id = ?", [clip_id]).fetchone():
            shared += 1
            changed += [clip_id] if theirs[0] != text else []
    if not shared:
        raise InputError(f"{then.results.folder} has none of the clips of {now.results.folder}")
    if changed:
        raise InputError(
            f"the baseline has other references for {first_few(changed)}: "
            "run `csbench score --ground-truth` on both, with the same references"
        )


def partner(now: Folder, then: Folder, baseline_provider: str | None) -> str | None:
    """Return the baseline's provider to compare all with, or None to pair them by name."""
    old = {
        key[0] for key in select(then.systems, [baseline_provider] if baseline_provider else [], [])
    }
    is_pair = len(old) == len({provider for provider, _ in now.systems}) == 1
    return old.pop() if is_pair else baseline_provider


def missing(
    now: Folder,
    then: Folder,
    providers: Sequence[str],
    conditions: Sequence[str],
    other: str | None,
) -> Iterator[Check]:
    """Fail each system of the baseline's that these results lack, unless a flag leaves it out."""
    ours = providers or list(dict.fromkeys(provider for provider, _ in now.systems))
    for provider, condition in then.systems:
        names = [provider] if not other and provider in (providers or [provider]) else []
        for name in ours if provider == other else names:
            if condition in (conditions or [condition]) and (name, condition) not in now.systems:
                yield Check(
                    name, condition, False, f"only the baseline has it: run it, or {_NARROW}"
                )


def no_worse(now: Folder, then: Folder, keys: Sequence[Key], other: str | None) -> Iterator[Check]:
    """Check each system against its namesake in the baseline, or against the provider `other`."""
    pairs, found = {key: (other or key[0], key[1]) for key in keys}, list[Comparison]()
    for key, theirs in pairs.items():
        if theirs in then.systems and then.systems[theirs].wer:
            now.table.adopt(then.table, theirs, _in_baseline(key))
            measured = now.table.ratios(key, [WER], _in_baseline(key)).get("", {})
            found += compare(key, theirs, measured, [WER])
    comparisons = {each.first: each for each in corrected(found)}
    for key, theirs in pairs.items():
        if key not in comparisons:
            yield Check(*key, False, f"the baseline has no WER for {label(theirs)}: {_NARROW}")
            continue
        shared, same, first, last = now.table.overlap(key, _in_baseline(key))
        unpaired = now.table.scored_clips(key) + then.table.scored_clips(theirs) - 2 * shared
        check, trials = _judged(comparisons[key], unpaired), comparisons[key].trials
        if same:
            dates = " to ".join(dict.fromkeys(map(timestamp, (first, last))))
            which = "These are" if same == trials else f"{same:,} of these are"
            reason = (
                f"{check.reason}. {which} the same responses as the baseline's, from {dates}: "
                "to test the provider as it is now, run with --refresh"
            )
            check = msgspec.structs.replace(check, reason=reason)
        yield check


def _in_baseline(key: Key) -> Key:
    """No provider's name has a line break."""
    return f"{key[0]}\nbaseline", key[1]


def _judged(comparison: Comparison, unpaired: int) -> Check:
    passed, verdict = {
        "first is better": (True, "better"),
        "second is better": (False, "worse, beyond chance"),
        "too close to call": (True, "within chance"),
        "too few clusters": (True, "no worse")
        if comparison.difference <= 0
        else (False, f"worse, and ruling out chance takes {MIN_CLUSTERS} speakers or clips"),
    }[comparison.verdict]
    left_out = f", leaving out {counted(unpaired, 'clip')} that one side lacks" if unpaired else ""
    return Check(
        *comparison.first,
        passed,
        f"WER is {difference(comparison)} on the baseline's {comparison.second[0]}: {verdict}; "
        f"from {counted(comparison.trials, 'trial')}{left_out}",
    )
