"""Writing the report files."""

import hashlib
from contextlib import suppress
from pathlib import Path

from csbench.analysis.summary import Summary
from csbench.analysis.table import Table
from csbench.errors import InputError
from csbench.files import storage_errors, write_file
from csbench.records import Record
from csbench.report.as_json import summary_json
from csbench.report.markdown import render_markdown
from csbench.report.sections import sections
from csbench.report.trial_files import write_trial_files
from csbench.storage.ownership import REPORTS, is_users, make_way
from csbench.storage.results import Results
from csbench.version import code_version


class ReportSettings(Record, frozen=True):
    embed_audio: bool = False
    details: int | None = None
    """How many clips get their alignments, whatever the size of the page."""
    trusted: bool = True
    """Whether the user, and not the folder, named the normaliser. Only then is their code run."""
    reusable: bool = True
    """Whether they show just what the store holds, so that they last for as long as that does."""

    def __post_init__(self) -> None:
        if self.details is not None and self.details < 0:
            raise InputError("details must be a number of clips")


def write_reports(
    summary: Summary, results: Results, table: Table, settings: ReportSettings
) -> None:
    """Write every report, unless those in the folder were made from this very store."""
    folder = results.folder
    with storage_errors(f"the folder {folder}"):
        mark = _fingerprint(results) if settings.reusable and not settings.embed_audio else ""
        if mark and _are_current(folder, mark):
            return
        from csbench.report.html.audio import Players  # a run that changes nothing needs none
        from csbench.report.html.clips import ClipList
        from csbench.report.html.page import render_page

        for name, beginning in REPORTS.items():
            make_way(folder / name, beginning)
        body = dict(sections(summary))
        write_trial_files(results, summary_json(summary), folder)
        write_file(folder / "report.md", render_markdown(summary, body).encode())
        players = Players(results, embed=settings.embed_audio)
        clips = ClipList(
            summary, results, table, players, settings.details, trusted=settings.trusted
        )
        write_file(folder / "report.html", render_page(summary, body, clips, players, mark))


def _fingerprint(results: Results) -> str:
    return hashlib.sha256(repr([code_version(), results.revision()]).encode()).hexdigest()


def _are_current(folder: Path, mark: str) -> bool:
    """The page is written last, so a later change to any other file is somebody else's."""
    with suppress(FileNotFoundError), (page := folder / "report.html").open("rb") as file:
        newest = max((folder / name).stat().st_mtime_ns for name in REPORTS)
        are_ours = not any(is_users(folder / name, start) for name, start in REPORTS.items())
        return are_ours and newest == page.stat().st_mtime_ns and mark.encode() in file.read(400)
    return False
