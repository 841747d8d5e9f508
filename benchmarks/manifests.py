"""Time and memory to go through a manifest of 100,000 clips, and one of 1,000,000.

    python benchmarks/manifests.py [CLIPS...]

Each clip has an id, a path, a language, a speaker, a duration and a text of 15 words.
"""

import csv
import json
import random
import sys
import tempfile
from pathlib import Path

from measure import measure, print_table

READ = """
import pathlib, sys, time
from csbench.formats.datasets.read import iter_dataset
problems = []
clips = iter_dataset(pathlib.Path(sys.argv[1]), None, problems)
assert sum(1 for _ in clips) == int(sys.argv[2]) and not problems
print(time.process_time())
"""
SENTENCE = "your order llega mañana before the meeting of three hundred people starts again"


def rows(count):
    draw = random.Random(0)
    for number in range(count):
        name = f"{number // 400}-{number:07}"
        yield {
            "id": name,
            "path": f"audio/{name}.flac",
            "language": "en",
            "speaker": f"speaker {number // 400}",
            "duration": round(draw.uniform(2, 15), 2),
            "text": " ".join(draw.choices(SENTENCE.split(), k=15)),
        }


def write(path, count):
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            table = csv.DictWriter(file, next(rows(1)))
            table.writeheader()
            table.writerows(rows(count))
        elif path.suffix == ".json":
            file.write(json.dumps(list(rows(count)), ensure_ascii=False))
        else:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows(count))


def main(counts):
    table = []
    with tempfile.TemporaryDirectory() as folder:
        for name in ("manifest.jsonl", "manifest.csv", "manifest.json"):
            for count in counts:
                write(path := Path(folder, name), count)
                run = measure([sys.executable, "-c", READ, path, count])
                size, seconds = path.stat().st_size / 1e6, float(run.output)
                figures = f"{size:.0f} MB", f"{seconds:.1f} s", f"{run.peak_mb:.0f} MB"
                table.append([name, f"{count:,}", *figures])
    print_table(["File", "Clips", "Size", "CPU time", "Peak memory"], table)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [100_000, 1_000_000])
