import doctest
import re

import pytest

from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if ">>>" in TEXTS[p]], ids=lambda page: page.name
)
def test_the_examples_give_what_they_show(page):
    result = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert result.attempted
    assert not result.failed


def test_every_link_leads_somewhere():
    for page, text in TEXTS.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", text):
            linked = (page.parent / target).resolve() if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", TEXTS[linked], re.MULTILINE)
                slugs = [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
                ]
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"
