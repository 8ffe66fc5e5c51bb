"""Links between the manual's pages, and the code's mentions of those pages, lead somewhere."""

import re
from pathlib import Path

import pytest

HOME = Path(__file__).parents[1]
PAGES = sorted([*HOME.glob("*.md"), *HOME.glob("docs/*.md")])
CITING = ["src/**/*.py", "workflow/**/*.*", "*/*.yaml", "benchmarks/*.*", "Snakefile", "*.toml"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_links_to_files_and_headings_that_exist(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose(page))
    assert [link for link in links if not resolves(link, page)] == []


def test_the_readme_links_to_every_page():
    readme = (HOME / "README.md").read_text()
    assert [page.name for page in HOME.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_code_cites_pages_that_exist():
    text = "\n".join(path.read_text() for pattern in CITING for path in HOME.glob(pattern))
    cited = re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", text)
    assert cited and [link for link in cited if not resolves(link, HOME / "README.md")] == []
