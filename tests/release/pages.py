"""Reads README.md and the pages of docs/."""

import re

from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    """The language and the text of each fenced block in one of `languages`."""
    return [block for block in FENCE.findall(page.read_text()) if block[0] in languages]


def prose(page):
    return FENCE.sub("", page.read_text())


def code_spans(page):
    return [" ".join(span.split()) for span in re.findall(r"(?<!`)`([^`]+)`", prose(page))]


def commands(page):
    """Each command of the page's blocks, with the output that is shown for it."""
    for language, text in blocks(page, "sh", "console"):
        text = text.replace("\\\n", "")
        if language == "sh":
            yield from ((line, "") for line in text.splitlines() if line.strip())
        else:
            yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
