"""Start-up, and then every command and the Python API on a small and a large input.

python benchmarks/commands.py [LARGE_CLIPS]

The provider is a server on loopback that answers at once, so all that is timed is csbench.
`attack` is all the model's time, and is in attacks.py.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from corpora import write_pairs
from measure import measure, print_table
from scheduler import slow_server, write_dataset

CSBENCH, JIWER = (Path(sys.executable).with_name(name) for name in ("csbench", "jiwer"))
MANIFEST = "--manifest manifest.jsonl"
RUN = f"run {MANIFEST} --provider slow --concurrency 32"
COMMANDS = {
    "`run --dry-run`": f"{RUN} --dry-run",
    "`run`": RUN,
    "`run` again": RUN,
    "`run`, a condition more": f"{RUN} --condition clean --condition gnoise:2",
    "`score`": "score",
    "`report`": "report",
    "`gate`": "gate --max-wer 100% --baseline results",
    "`export`": "export",
    "`perturb`": f"perturb {MANIFEST} --condition gnoise:2 --output noisy",
    "`compare`": "compare ref.jsonl hyp.jsonl",
    "`compare --output`": "compare ref.jsonl hyp.jsonl --output compared",
    "`cache`": "cache",
    "`providers`": "providers",
    "`conditions`": "conditions",
    "`init`": "init demo",
}
PROGRAMS = {
    "`csbench.run` again": "asyncio.run(csbench.run('manifest.jsonl', 'slow'))",
    "`csbench.load_results`": "csbench.load_results()",
    "`csbench.compare`": "csbench.compare('ref.jsonl', 'hyp.jsonl')",
    "`csbench.score` on each pair": "[csbench.score(json.loads(r)['text'], json.loads(h)['text'])"
    " for r, h in zip(open('ref.jsonl'), open('hyp.jsonl'))]",
}


def start_up(folder):
    """The median of 21 runs, taken in turns."""
    (folder / "ref.txt").write_text("We grew by twenty five percent in the third quarter.\n")
    (folder / "hyp.txt").write_text("we grew 25% in a third quarter\n")
    pairs = {
        "`csbench --help`": ([CSBENCH, "--help"], "`python -c pass`", [sys.executable, "-c", ""]),
        "`csbench compare`, a sentence": (
            [CSBENCH, "compare", "ref.txt", "hyp.txt"],
            "`jiwer`",
            [JIWER, "-r", "ref.txt", "-h", "hyp.txt"],
        ),
    }

    def milliseconds(command):
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return 1000 * (time.perf_counter() - started)

    for name, (ours, peer, theirs) in pairs.items():
        turns = [(milliseconds(ours), milliseconds(theirs)) for _ in range(21)]
        a, b = map(statistics.median, zip(*turns, strict=True))
        yield name, f"{a:.0f} ms", peer, f"{b:.0f} ms", f"{a / b:.1f}×"


def column(folder, url, clips):
    folder.mkdir()
    write_dataset(folder, url, clips)
    write_pairs(folder, clips, 20, seed=clips)
    commands = [[CSBENCH, *line.split()] for line in COMMANDS.values()]
    commands += [
        [sys.executable, "-c", f"import asyncio, csbench, json; {program}"]
        for program in PROGRAMS.values()
    ]
    return [f"{measure(command, folder).seconds:.2f} s" for command in commands]


def main(large=10_000):
    with tempfile.TemporaryDirectory() as scratch, slow_server(0) as url:
        print_table(["", "Time", "Beside", "Time", "Ratio"], list(start_up(Path(scratch))))
        columns = [column(Path(scratch, str(clips)), url, clips) for clips in (10, large)]
    rows = zip([*COMMANDS, *PROGRAMS], *columns, strict=True)
    print_table(["", "10 clips", f"{large:,} clips"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
