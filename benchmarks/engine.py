"""SQLite beside DuckDB, which you install, on the two queries that a summary is made of.

python benchmarks/engine.py [TRIALS]

The counts start in an SQLite file, as they do in a results folder. DuckDB's reader for that is an
extension that it downloads, so the rows go through Python.
"""

import random
import sqlite3
import sys
import tempfile
import time
from itertools import chain

from measure import print_table

SYSTEMS, CLUSTERS = 100, 40
COUNTS = [f"count_{n}" for n in range(24)]  # as many as a trial with two languages has
COLUMNS = ", ".join(["system", "cluster", "clip", *COUNTS])
POOLED = f"""SELECT system, cluster, {", ".join(f"sum({name})" for name in COUNTS)}
             FROM snapshot GROUP BY system, cluster"""
PAIRED = f"""SELECT a.system, a.cluster, {", ".join(f"sum(a.{n}), sum(b.{n})" for n in COUNTS)}
             FROM snapshot AS a CROSS JOIN snapshot AS b
             WHERE b.system = 0 AND b.cluster = a.cluster AND b.clip = a.clip
             GROUP BY a.system, a.cluster"""


def with_sqlite(db):
    db.execute(
        f"CREATE TEMP TABLE snapshot ({COLUMNS}, PRIMARY KEY (system, cluster, clip)) WITHOUT ROWID"
    )
    db.execute("INSERT INTO snapshot SELECT * FROM counts")
    return db


def with_duckdb(db):
    import duckdb
    import numpy as np

    table = np.fromiter(chain.from_iterable(db.execute("SELECT * FROM counts")), np.int32)
    columns = table.reshape(-1, 3 + len(COUNTS)).T.copy()
    engine = duckdb.connect()
    engine.register("counts", dict(zip(COLUMNS.split(", "), columns, strict=True)))
    engine.execute("CREATE TABLE snapshot AS SELECT * FROM counts")
    return engine


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def main(trials=1_000_000):
    chance, rows, answers = random.Random(0), [], []
    with tempfile.TemporaryDirectory() as scratch:
        db = sqlite3.connect(f"{scratch}/results.sqlite")
        db.executescript(f"PRAGMA cache_size = -100000; CREATE TABLE counts ({COLUMNS})")
        places = (divmod(number, SYSTEMS) for number in range(trials))
        with db:
            db.executemany(
                f"INSERT INTO counts VALUES (?, ?, ?{', ?' * len(COUNTS)})",
                ((s, clip % CLUSTERS, clip, *chance.randbytes(len(COUNTS))) for clip, s in places),
            )
        for name, load in ("SQLite", with_sqlite), ("DuckDB", with_duckdb):
            engine, *seconds = timed(load, db)
            for query in (POOLED, PAIRED):
                found, took = timed(lambda: engine.execute(query).fetchall())  # noqa: B023
                answers.append(sorted(found))
                seconds.append(took)
            rows.append([name, *(f"{each:.2f} s" for each in [*seconds, sum(seconds)])])
    assert answers[:2] == answers[2:]
    print_table([f"{trials:,} trials", "Import and load", "Pool", "Pair", "In all"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
