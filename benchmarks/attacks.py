"""Both attacks on a real model, beside white noise of the same SNR.

python benchmarks/attacks.py METADATA_JSONL MODEL FOLDER [EPOCHS [PERIOD_MS]]

The manifest is a Hugging Face audio folder's, with a `speaker` column. Half the speakers fit the
universal attack, and the others are tested. It takes minutes even on their shortest clips, and
carries on from what FOLDER holds.
"""

import json
import sys
from pathlib import Path

from measure import measure, print_table

CSBENCH = [sys.executable, "-m", "csbench"]
FITTED, TESTED, ATTACKED = 12, 20, 8


def write_manifests(manifest, folder):
    rows = [json.loads(line) for line in manifest.read_text(encoding="utf-8").splitlines()]
    rows = [row | {"file_name": str(manifest.parent / row["file_name"])} for row in rows]
    rows.sort(key=lambda row: Path(row["file_name"]).stat().st_size)
    fitting = sorted({row["speaker"] for row in rows})[::2]
    for name, fits, count in [("fit", True, FITTED), ("test", False, TESTED)]:
        chosen = [row for row in rows if (row["speaker"] in fitting) == fits][:count]
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, chosen)))


def compare(folder, model, attack, noise, clips):
    """The clips, their words, and the WER when clean, in noise and under attack."""
    command = [*CSBENCH, "run", "--manifest", "test.jsonl", "--limit", clips]
    command += ["--provider", f"transformers:{model}", "--output", f"results-{clips}"]
    for condition in ("clean", noise, attack):
        command += ["--condition", condition]
    measure(command, folder)
    report = json.loads((folder / f"results-{clips}/report.json").read_bytes())
    found = {system["condition"]: system["wer"] for system in report["systems"]}
    rates = (f"{found[condition]['rate']:.1%}" for condition in ("clean", noise, attack))
    return clips, found["clean"]["referenceLength"], *rates


def main(manifest, model, folder, epochs=2, period_ms=18_000):
    folder, name = Path(folder), f"{epochs}-{period_ms}"
    folder.mkdir(exist_ok=True)
    write_manifests(Path(manifest).absolute(), folder)
    attack = [*CSBENCH, "attack", "--model", model, "--manifest"]
    pgd = ["pgd:2", "--name", "it", "--steps", 10, "--limit", ATTACKED]
    universal = ["universal", "--name", name, "--steps", 3, "--epochs", epochs]
    measure([*attack, "test.jsonl", *pgd], folder)
    measure([*attack, "fit.jsonl", *universal, "--period-ms", period_ms], folder)
    fitted = f"universal_adv-{name}:4"
    print_table(
        [model, "Clips", "Words", "Clean", "White noise", "Attack"],
        [
            ["PGD, 30 dB", *compare(folder, model, "pgd-it:2", "gnoise:1", ATTACKED)],
            ["Universal, 10 dB", *compare(folder, model, fitted, "gnoise:3", TESTED)],
        ],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
