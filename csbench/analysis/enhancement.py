"""Does an enhancer help? Each against the same audio without it, paired trial by trial."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from csbench.analysis.statistics import Estimate, Ratios, positive_estimate
from csbench.analysis.summary import Contrast, FileEffect, Side, Spread, Study
from csbench.analysis.systems import Systems
from csbench.analysis.table import SAME_CLIP, Table
from csbench.records import ConditionInfo
from csbench.scoring.scores import WER
from csbench.scoring.timing import LeakedWords
from csbench.scoring.words import WordErrors
from csbench.storage.counts import metric_columns
from csbench.storage.trials import to_json

BATCH, STREAMING = "batch", "streaming"

_SCOPE = "provider IN (SELECT value FROM json_each(?1)) AND (?2 IS NULL OR scenario = ?2)"
_COMMON = f"""
    SELECT provider, position, draw, count(leaked) = count(*) AS is_timed FROM study WHERE {_SCOPE}
    GROUP BY provider, position, draw
    HAVING count(*) = (SELECT count(DISTINCT side) FROM study WHERE {_SCOPE}) AND count(*) > 1"""
"""The trials that the raw audio completed, and every enhancer that has any in this scope."""


def studies(table: Table, systems: Systems, conditions: Mapping[str, ConditionInfo]) -> list[Study]:
    """Return a study for each condition that some other adds an enhancer to."""
    enhanced, tried = defaultdict(list), {condition for _, condition in systems}
    for name, info in conditions.items():
        if info.twin and name in tried:
            enhanced[info.twin].append(name)
    return [_study(table, systems, [raw, *names]) for raw, names in enhanced.items()]


def _study(table: Table, systems: Systems, sides: Sequence[str]) -> Study:
    """The first side is the raw audio."""
    _make_study_table(table, systems, sides)
    scenarios = sorted(s for (s,) in table.rows("SELECT DISTINCT scenario FROM study") if s)
    contrasts = [each for s in (*scenarios, None) for each in _contrasts(table, sides, s)]
    study = Study(
        sides[0], list(sides[1:]), contrasts, _spreads(table, sides), _files(table, sides)
    )
    table.db.execute("DELETE FROM study")
    return study


def _make_study_table(table: Table, systems: Systems, sides: Sequence[str]) -> None:
    """Fill the temporary table `study` with each side's trials that the raw audio has a WER for."""
    table.db.execute(
        """CREATE TEMP TABLE IF NOT EXISTS study (
               provider TEXT, position INTEGER, draw INTEGER, side INTEGER, cluster, scenario,
               errors, words, substitutions, deletions, insertions, leaked, milliseconds,
               PRIMARY KEY (provider, position, draw, side)) WITHOUT ROWID"""
    )
    errors = ", ".join(f'a."{name}"' for name in metric_columns(WER))
    for (provider, name), system in systems.items():
        raw = systems.get((provider, sides[0]))
        if name in sides and system.scores and raw and raw.scores:
            # An empty answer leaks nothing, but that counts only for a provider with word times.
            leak = 'a."leak.words", a."leak.milliseconds"' if system.scores.leak else "NULL, NULL"
            table.rows(
                f"""INSERT INTO study SELECT ?, a.position, a.draw, ?, a.cluster,
                        {table.grouping.slices.get("scenario", "NULL")}, {errors}, {leak}
                    FROM {table.of(system.key, "scenario")} CROSS JOIN snapshot AS b
                    ON b.system = ? AND {SAME_CLIP} AND b.draw = a.draw
                    WHERE a."wer.errors" + b."wer.errors" IS NOT NULL""",
                *(provider, sides.index(name), table.systems[raw.key]),
            )


def _contrasts(table: Table, sides: Sequence[str], scenario: str | None) -> Iterator[Contrast]:
    """Each provider, each mode's providers pooled if there are both modes, and all pooled."""
    query = "SELECT DISTINCT provider FROM study WHERE ?1 IS NULL OR scenario = ?1"
    held = {provider for (provider,) in table.rows(query, scenario)}
    modes = defaultdict(list)
    for info in (each for each in table.providers.values() if each.name in held):
        modes[STREAMING if info.latency_kind == "stream" else BATCH].append(info.name)
    scopes: list[tuple[str | None, str | None, list[str]]] = []
    for mode, own in sorted(modes.items()):
        scopes += [(mode, provider, [provider]) for provider in own]
        scopes += [(mode, None, own)] if len(modes) > 1 else []
    # Providers that hear the same clip are in the same cluster: they are no new evidence.
    query = f"""
        SELECT side, cluster, count(*), sum(errors), sum(words), sum(substitutions), sum(deletions),
               sum(insertions), sum(is_timed), total(is_timed * leaked),
               total(is_timed * milliseconds)
        FROM ({_COMMON}) CROSS JOIN study USING (provider, position, draw) GROUP BY side, cluster"""
    for scope_mode, provider, providers in [*scopes, (None, None, list(held))]:
        found, raw, trials = [], None, 0
        for side, rows in groupby(table.rows(query, to_json(providers), scenario), itemgetter(0)):
            _, clusters, *columns = zip(*rows, strict=True)
            trials, *errors, timed, leaked, milliseconds = map(sum, columns)
            ratios = Ratios(clusters, columns[1], columns[2])
            leak = LeakedWords(int(leaked), int(milliseconds)) if timed else None
            change: Estimate | None = _change(ratios, raw) if raw else None
            found.append(Side(sides[side], WordErrors(*errors), leak, change))
            raw = raw or ratios
        if found:
            yield Contrast(scenario, scope_mode, provider, trials, found[0], found[1:])


def _spreads(table: Table, sides: Sequence[str]) -> list[Spread]:
    query = f"""
        WITH common AS ({_COMMON}), shared AS (
            SELECT position, draw FROM common GROUP BY position, draw
            HAVING count(*) = (SELECT count(DISTINCT provider) FROM common) AND count(*) > 1)
        SELECT side, min(rate), max(rate) FROM (
            SELECT side, 1.0 * sum(errors) / sum(words) AS rate
            FROM common CROSS JOIN study USING (provider, position, draw)
            WHERE (position, draw) IN shared GROUP BY side, provider
        ) WHERE rate IS NOT NULL GROUP BY side"""
    rows = table.rows(query, to_json(list(table.providers)), None)
    return [Spread(sides[side], lowest, highest) for side, lowest, highest in rows]


def _files(table: Table, sides: Sequence[str]) -> list[FileEffect]:
    query = """
        SELECT side, clip_id, count(*), avg(raw), avg(enhanced) FROM (
            SELECT a.side, position, 1.0 * sum(b.errors) / sum(b.words) AS raw,
                   1.0 * sum(a.errors) / sum(a.words) AS enhanced
            FROM study AS a CROSS JOIN study AS b USING (provider, position, draw)
            WHERE a.side > 0 AND b.side = 0 GROUP BY a.side, position, provider
        ) JOIN groups USING (position) WHERE raw + enhanced IS NOT NULL GROUP BY side, position"""
    # Rounded, so that the same errors shared out differently are no difference.
    return [
        FileEffect(clip_id, sides[side], providers, round(raw, 12), round(enhanced, 12))
        for side, clip_id, providers, raw, enhanced in table.rows(query)
    ]


def _change(enhanced: Ratios, raw: Ratios) -> Estimate | None:
    """Its interval is symmetric in the logarithm of the ratio, so it never passes -100%."""
    ratio = positive_estimate([enhanced, raw], lambda rates: rates[0] / rates[1])
    if ratio is None:
        return None
    ends = ratio.interval
    return Estimate(ratio.value - 1, ends and (ends[0] - 1, ends[1] - 1))
