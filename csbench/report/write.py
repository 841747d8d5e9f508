"""Writing the report files."""

from pathlib import Path

from csbench.report.markdown import render_markdown
from csbench.report.summary import Summary
from csbench.storage.files import pretty_json, storage_errors, write_file


def write_reports(summary: Summary, folder: Path) -> None:
    with storage_errors(f"the folder {folder}"):
        write_file(folder / "report.json", pretty_json(summary.as_json()))
        write_file(folder / "report.md", render_markdown(summary).encode())
        write_file(folder / "errors.json", pretty_json(summary.errors_json()))
