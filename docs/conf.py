"""Settings of the manual's site. The pages are plain Markdown, and the navigation follows the lists in index.md."""

import re

project = html_title = "connectome-harness"
extensions = ["myst_parser"]
myst_heading_anchors = 4
highlight_language = "text"
smartquotes = False  # Readers copy quoted values into their files.
html_theme = "furo"
html_static_path = ["style"]
html_css_files = ["manual.css"]
html_copy_source = html_show_copyright = html_use_index = False


def add_navigation(app, name, source):
    """Makes a part of the sidebar from each section of index.md, with the link that starts each item."""
    if name != "index":
        return
    for section in source[0].split("\n## ")[1:]:
        links = re.findall(r"^- \[(.+?)\]\(([\w/-]+)\.md\)", section, re.MULTILINE)
        entries = "".join(f"{title} <{page}>\n" for title, page in links)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {section.splitlines()[0]}\n\n{entries}```\n"


def setup(app):
    app.connect("source-read", add_navigation)
