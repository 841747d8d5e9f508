"""A results folder with the user's own files in it loses none of them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import csbench

VIEW = ("raw.json", "transcript.json", "scores.json", "error.json")


def put(*names):
    """Files that each hold their own first name, so that they can be found again."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f'{{"mine": "{name}"}}')
    return set(names)


def still_there():
    texts = (path.read_bytes() for path in Path().rglob("*") if path.is_file())
    return {text[10:-2].decode() for text in texts if text.startswith(b'{"mine"')}


def test_a_folder_named_like_a_provider_is_left_as_it_is(project):
    project.add_clips(2)
    mine = put("results/fake/c0/transcript.json", "results/fake-b", "away/c0/raw.json")
    mine |= put("results/.lock", "results/fake-d/c1/raw.json", "results/fake-e/notes.txt")
    Path("results/fake-c").symlink_to("../away")
    project.run(*(each for model in "bcde" for each in ("--provider", f"fake:{model}")))
    assert all(name in Path(name).read_text() for name in mine)
    assert len(list(project.results.glob("fake*~*/c0/scores.json"))) == 4
    assert Path("results/fake-e/c0/scores.json").exists()


def test_files_and_links_put_among_csbenchs_own_outlast_every_command(project):
    project.add_clips(7)
    project.run("--limit", 4)
    mine = put(*(f"results/fake/c{number}/{name}" for number in (0, 1, 4) for name in VIEW))
    mine |= put("results/fake/c5", "results/fake/c2/error.json", "results/report.md")
    mine |= put("results/report.yours.md", "results/srb-export/full_result_df.csv")
    away = put("away/transcript.json", "away/a", "away/b", "away/c")
    links = {"fake/c6": "", "fake/c3/scores.json": "a", "trials.csv": "b"}
    for name, target in (links | {".report.json.partial": "c"}).items():
        Path("results", name).unlink(missing_ok=True)
        Path("results", name).symlink_to(project.folder / "away" / target)

    project.set_clips([project.clip(number) for number in (1, 3, 4, 5, 6)])
    assert "It is now report.yours-2.md" in project.run("--normalizer", "basic")
    csbench.export_srb()
    csbench.export_srb()
    assert still_there() == mine | away
    assert all(name in Path(name).read_text() for name in away)
    assert len(list(Path("results/srb-export").rglob("*yours*"))) == 1
    assert project.read("fake/c6/transcript.json")["text"] == "Clip number 6."
    assert project.read("fake/c4/raw.json") == {"text": "Clip number 4."}


async def test_someone_elses_database_or_a_comparison_is_not_taken_over(project):
    project.add_clips(1)
    project.results.mkdir()
    with closing(sqlite3.connect("results/results.sqlite")) as db:
        db.execute("CREATE TABLE mine (a)")
    before = Path("results/results.sqlite").read_bytes()
    with pytest.raises(csbench.CsbenchError, match="is not csbench's"):
        await csbench.run(providers="fake")
    assert Path("results/results.sqlite").read_bytes() == before

    Path("said.txt").write_text("one two")
    project.csbench("compare", "said.txt", "said.txt", "--output", "compared")
    with pytest.raises(csbench.CsbenchError, match="comparison"):
        await csbench.run(providers="fake", output="compared")
