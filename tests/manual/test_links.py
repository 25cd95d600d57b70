"""Links, their anchors, and the pages that the code names all exist, and no page is left unlinked."""

import re

from tests.support import ROOT, SAMPLE_DATA

PAGES = [*ROOT.glob("*.md"), SAMPLE_DATA / "README.md", *ROOT.glob("docs/**/*.md")]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_anchors_lead_somewhere():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    assert set(ROOT.glob("docs/**/*.md")) <= {target for target, _ in links(ROOT / "README.md")}


def test_pages_that_the_code_names_exist():
    for file in [*ROOT.glob("sslcli/**/*.py"), *ROOT.glob("tests/**/*.py"), *SAMPLE_DATA.glob("*.mk")]:
        for name in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text()):
            assert (ROOT / name).exists(), f"{file.relative_to(ROOT)}: {name}"
