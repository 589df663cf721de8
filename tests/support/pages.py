"""Reads the manual's Markdown."""

import re

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def pages(root):
    return [root / "README.md", *sorted(root.glob("docs/**/*.md"))]


def blocks(page, language):
    return [text for kind, text in FENCED.findall(page.read_text()) if kind == language]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def links(page):
    """Each as a path and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", FENCED.sub("", page.read_text())):
        path, _, anchor = target.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def dead_links(root):
    return [
        f"{page.name}: {path.name}#{anchor}"
        for page in pages(root)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
