"""Writing the report files."""

from pathlib import Path

from csbench.errors import InputError
from csbench.report.as_json import errors_json, summary_json
from csbench.report.evidence import Evidence
from csbench.report.html.page import PageOptions, fingerprint, is_current, render_page
from csbench.report.markdown import render_markdown
from csbench.report.sections import sections
from csbench.report.summary import Summary
from csbench.report.trials_csv import trials_csv
from csbench.storage.files import pretty_json, storage_errors, write_file
from csbench.storage.results import REPORTS, STORE


def write_reports(
    summary: Summary, evidence: Evidence, folder: Path, options: PageOptions, *, reuse: bool = False
) -> None:
    """With `reuse`, a page and a CSV that show these very results are left as they are."""
    body = dict(sections(summary))
    with storage_errors(f"the folder {folder}"):
        write_file(folder / "report.json", pretty_json(summary_json(summary)))
        write_file(folder / "report.md", render_markdown(summary, body).encode())
        write_file(folder / "errors.json", pretty_json(errors_json(summary)))
        page, table = folder / "report.html", folder / "trials.csv"
        mark = fingerprint(summary, evidence, options)
        if not (reuse and is_current(page, mark) and table.exists()):
            write_file(table, trials_csv(summary, evidence))
            write_file(page, render_page(summary, body, evidence, folder, options, mark))


def claim_folder(folder: Path) -> None:
    """Make a folder for a comparison's reports, unless they would replace something else."""
    with storage_errors(f"the folder {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        report = folder / "report.json"
        ours = report.exists() and b'"formatVersion"' in report.read_bytes()[:40]
        taken = [STORE] if ours else [STORE, *REPORTS]
        if found := [name for name in taken if (folder / name).exists()]:
            raise InputError(f"{folder} already holds {found[0]}: choose another --output")
