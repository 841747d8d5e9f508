"""Writing the report files."""

from contextlib import suppress
from pathlib import Path

from csbench.errors import InputError
from csbench.files import replacing, storage_errors, write_file
from csbench.report.as_json import errors_json, report_json
from csbench.report.evidence import Evidence
from csbench.report.html.page import PageOptions, fingerprint, is_current, render_page
from csbench.report.markdown import render_markdown
from csbench.report.sections import sections
from csbench.report.summary import Summary
from csbench.report.trials_csv import write_trials
from csbench.storage.ownership import REPORTS, make_way
from csbench.storage.results import STORE


def write_reports(
    summary: Summary, evidence: Evidence, folder: Path, options: PageOptions, *, reuse: bool = False
) -> None:
    """With `reuse`, a page and a CSV that show these very results are left as they are."""
    body = dict(sections(summary))
    with storage_errors(f"the folder {folder}"):
        for name, beginning in REPORTS.items():
            make_way(folder / name, beginning)
        for name, parts in ("report.json", report_json), ("errors.json", errors_json):
            with replacing(folder / name) as file:
                file.writelines(parts(summary))
        write_file(folder / "report.md", render_markdown(summary, body).encode())
        page, table = folder / "report.html", folder / "trials.csv"
        mark = fingerprint(summary, evidence, options)
        if not (reuse and is_current(page, mark) and table.exists()):
            write_trials(summary, evidence, table)
            write_file(page, render_page(summary, body, evidence, folder, options, mark))


def claim_folder(folder: Path) -> None:
    """Make a folder for a comparison's reports, unless they would replace something else."""
    with storage_errors(f"the folder {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        ours = False
        with suppress(FileNotFoundError), (folder / "report.json").open("rb") as report:
            ours = b'"formatVersion"' in report.read(40)
        taken = [STORE] if ours else [STORE, *REPORTS]
        if found := [name for name in taken if (folder / name).exists()]:
            raise InputError(f"{folder} already holds {found[0]}: choose another --output")
