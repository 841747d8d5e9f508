"""Whether results are good enough to ship. What can't be shown to pass, fails."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from csbench.errors import InputError, counted, first_few
from csbench.records import Record
from csbench.report.analysis import Analysis
from csbench.report.rows import Key, Row, clip_of
from csbench.report.summary import Comparison
from csbench.report.tables import Table, difference, label, percent
from csbench.scoring.scores import WER
from csbench.scoring.statistics import MIN_CLUSTERS, holm
from csbench.storage.results import Results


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


def select(analysis: Analysis, providers: Sequence[str], conditions: Sequence[str]) -> list[Key]:
    keys = list(analysis.rows)
    for at, (noun, wanted) in enumerate([("provider", providers), ("condition", conditions)]):
        held = dict.fromkeys(key[at] for key in keys)
        if not held:
            raise InputError("these results hold no trials")
        if unknown := [name for name in wanted if name not in held]:
            raise InputError(f"there is no {noun} {unknown[0]!r} here, only {first_few(held)}")
        keys = [key for key in keys if not wanted or key[at] in wanted]
    return keys


def unfinished(row: Row) -> Check | None:
    if pending := row.statuses["pending"]:
        return Check(*row.key, False, f"incomplete: {counted(pending, 'trial')} pending")
    if not (row.total and row.total.wer and row.total.wer.rate is not None):
        answered = row.statuses["answered"]
        why = "no reference has any words" if answered else "the provider answered nothing"
        return Check(*row.key, False, f"no WER: {why}")
    return None


def within(row: Row, limit: float) -> Check:
    wer = row.total and row.total.wer
    assert wer and wer.rate is not None
    passed = wer.rate <= limit
    counts = f"{wer.errors:,} in {counted(wer.reference_length, 'word')}"
    side = "within" if passed else "over"
    return Check(*row.key, passed, f"WER {percent(wer)} ({counts}) is {side} {100 * limit:g}%")


def check_comparable(ours: Results, theirs: Results, now: Analysis, then: Analysis) -> None:
    a, b = (each.provenance.scoring.signature.partition("|")[0] for each in (now, then))
    if a != b:
        raise InputError(
            f"the baseline is normalised differently ({b}, not {a}): "
            "run `csbench score` on both, with the same --normalizer"
        )
    if not (shared := [key for key in ours.clips if key in theirs.clips]):
        raise InputError(f"{theirs.folder} has none of the clips of {ours.folder}")

    def said(results: Results, key: str) -> str | None:
        reference = results.clips[key].reference
        return reference.text if reference else None

    if changed := [key for key in shared if said(ours, key) != said(theirs, key)]:
        raise InputError(
            f"the baseline has other references for {first_few(changed)}: "
            "run `csbench score --ground-truth` on both, with the same references"
        )


def no_worse(
    now: Analysis, then: Analysis, keys: Sequence[Key], baseline_provider: str | None
) -> Iterator[Check]:
    """Each system against its namesake. Where each side has one provider, those are a pair."""
    old = [key[0] for key in select(then, [baseline_provider] if baseline_provider else [], [])]
    if len(set(old)) == 1 and len({provider for provider, _ in now.rows}) == 1:
        baseline_provider = old[0]
    pairs = {key: (baseline_provider or key[0], key[1]) for key in keys}
    every = now.against(then, [pair for pair in pairs.items() if pair[1] in then.rows])
    found = {each.first: each for each in every if each.metric == WER}
    tested = {key: each.p_value for key, each in found.items() if each.p_value is not None}
    for key, p_value in zip(tested, holm(list(tested.values())), strict=True):
        found[key] = replace(found[key], adjusted_p_value=p_value)
    for key, partner in pairs.items():
        if key not in found:
            fix = "choose with --provider, --condition or --baseline-provider"
            yield Check(*key, False, f"the baseline has no WER for {label(partner)}: {fix}")
        else:
            ours, theirs = (
                {*map(clip_of, r.ratios(WER))} for r in (now.rows[key], then.rows[partner])
            )
            yield _judged(found[key], len(ours ^ theirs))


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
