"""How many spoken/written pairs each normaliser scores as no error.

python benchmarks/number_pairs.py PAIRS.jsonl [NORMALIZER...]

Each line has `set`, `languages`, `spoken`, `written` and `wrong`: `written` with a digit changed.
"""

import json
import sys
from pathlib import Path

from measure import print_table

from csbench.text.registry import TextOptions, load_normalizer


def agrees(normalizer, row, written):
    """Whether it scores zero with the words as the reference, and with the digits as that."""
    orders = (row["spoken"], row[written]), (row[written], row["spoken"])
    pairs = (normalizer.pair(*texts, tuple(row["languages"])) for texts in orders)
    return [said == heard for said, heard in pairs]


def main(path, *names):
    rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
    names = names or ("spoken", "whisper", "basic")
    normalizers = [load_normalizer(name, TextOptions()) for name in names]

    def line(label, rows, written, directions):
        counts = (
            sum(directions(agrees(each, row, written)) for row in rows) for each in normalizers
        )
        return [label, len(rows), *(f"{count / len(rows):.1%}" for count in counts)]

    sets = dict.fromkeys(row["set"] for row in rows)
    table = [line(name, [r for r in rows if r["set"] == name], "written", all) for name in sets]
    table.append(line("all, in both directions", rows, "written", all))
    table.append(line("a wrong digit, in either", rows, "wrong", any))
    print_table(["Pairs", "Count", *names], table)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
